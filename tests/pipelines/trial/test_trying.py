"""Whole trials, through the command line and HTTP, held against the emulator's truth."""

from contextlib import contextmanager
from statistics import median

import pytest

from bronze.lake import Lake
from bronze.runpod.poller import poll
from bronze.runpod.reader import Reader
from pipelines.campaign.file import load_campaign
from pipelines.campaign.verdict_text import describe_verdict
from pipelines.emulator import DOWNLOADING_IMAGE
from pipelines.lake.build import build
from pipelines.lake.reader import query
from pipelines.trial.plan import numbered
from tests.gold.trials.given import TRUE_CACHE_SAVING_S
from tests.pipelines.campaign.rig import OWNERS_SECRET, all_landed_text, campaign, rigged

BUILT_BY_RUNPOD = "registry.runpod.net/owner-chat:1a2b3c"


@pytest.fixture
def rig(tmp_path, monkeypatch):
    with rigged(tmp_path / "lake") as rig:
        # The stepped clock, in place of the machine's.
        monkeypatch.setattr("pipelines.cli.commands.try_.real_account", lambda _: rig.account())
        for name, value in rig.emulator.environment.items():
            monkeypatch.setenv(name, value)
        yield rig


@contextmanager
def production(rig, **settings):
    """An endpoint, which must be as it was afterwards, with nothing else left in the account."""
    env = {"MODEL_NAME": "theirs-1b", "DB_PASSWORD": OWNERS_SECRET}
    endpoint_id = rig.emulator.add_endpoint("chat", gpu="NVIDIA A40", env=env, **settings)
    rig.before = rig.emulator.endpoints()
    yield endpoint_id
    assert rig.emulator.endpoints() == rig.before and rig.emulator.running_workers() == []


def rows(lake, table, where="true"):
    return query(lake, f"select * from {table} where {where}").to_dicts()


def flowed(text):
    return " ".join(text.split())


def test_advice_is_confirmed_on_a_copy_then_withdrawn_and_a_ladder_judges_a_timeout(coldstart, rig):
    with production(rig, network_volume="v1") as chat:
        rig.emulator.add_traffic(chat, at_s=range(0, 7200, 1800))
        with rig.account() as account:
            for _ in range(4):
                # A container's log goes with it, so each poll comes as a boot ends.
                while not any(c.serving_at and not c.stopped_at for c in rig.truth.containers):
                    rig.emulator.clock.sleep(1)
                poll(rig.lake, Reader(account.transport), waits=account.log_waits)
                rig.emulator.clock.sleep(600)
        n_jobs = len(rig.truth.jobs)
        said = coldstart("try", "chat", "--budget-usd", 3, input="y\n")
    assert {call.method for call in rig.truth.calls if chat in call.path} == {"GET"}
    assert chat not in {job.endpoint_id for job in rig.truth.jobs[n_jobs:]}
    assert OWNERS_SECRET not in all_landed_text(rig.lake) + said.output

    [trial] = rows(rig.lake, "gold.trials")
    assert (trial["remedy"], trial["verdict"], trial["n_set_aside"]) == ("compile_cache", "faster", 1)
    assert trial["saving_low_s"] < TRUE_CACHE_SAVING_S < trial["saving_high_s"] and trial["n_variant"] < 20
    containers = {container.id: container for container in rig.truth.containers}
    starts = [
        (job, containers[job.container_id]) for job in rig.truth.jobs[n_jobs:] if job.start_kind == "boot"
    ]
    hits_s = [job.finished_at - box.started_at for job, box in starts if box.phases["compile"] < 5]
    assert trial["variant_p50_s"] == pytest.approx(median(hits_s), abs=1.5)
    assert "to apply it Set VLLM_CACHE_ROOT=/runpod-volume/vllm-cache" in flowed(said.stdout)
    assert "a month Saves about $" in flowed(said.stdout) and said.stdout.startswith("SIMULATED")
    [advice] = rows(rig.lake, "gold.advice", "change = 'compile_cache'")
    assert (advice["endpoint_id"], advice["trial"]) == (chat, trial["campaign"])
    assert advice["saving_s"] == pytest.approx(trial["saving_s"], abs=0.001)

    # A later trial, in which the change stops every boot.
    broken = {"remedy": "compile_cache", "env": {"MAX_MODEL_LEN": "99999999"}}
    again = {"images": [DOWNLOADING_IMAGE], "env": {}, "cold_starts_per_cell": 20, "stop_when_clear": True}
    again |= {"endpoint": {"copy_of": chat}, "variants": {"plain": {}, "broken": broken}}
    assert rig.run(campaign(**again)).n_finished <= 4
    # A build is the dear part, so an ordinary campaign with an idle timeout shares this one.
    variants = {"plain": {}, "patient": {"idle_timeout_s": 60}}
    ladder = {"gaps_s": [30], "repeats": 4}
    rig.run(campaign(name="idle", variants=variants, idle_ladder=ladder, cold_starts_per_cell=0))
    build(rig.lake)
    assert rows(rig.lake, "gold.trials", "campaign = 'trial'")[0]["verdict"] == "failed"
    assert rows(rig.lake, "gold.advice", "list_contains(changes, 'compile_cache')") == []

    [trial] = rows(rig.lake, "gold.trials", "campaign = 'idle'")
    # Only the patient worker is still up. Even FlashBoot takes half a second.
    assert (trial["verdict"], trial["measure"]) == ("faster", "wait_after_gap")
    assert trial["variant_p50_s"] < 0.5 < trial["baseline_p50_s"]
    assert "Set the idle timeout to 60 s" in describe_verdict(trial)
    assert rows(rig.lake, "silver.requests", "variant = 'patient' and cold_method = 'idled'") == []


def test_a_rehearsal_needs_no_key_and_reports_eager_modes_slower_tokens(coldstart, tmp_path):
    said = flowed(coldstart("try", "chat", "--remedy", "eager", "--budget-usd", 3, "--rehearse").stdout)
    [trial] = rows(Lake.at(tmp_path / "rehearsals" / "try-chat-eager-1"), "gold.trials")
    assert (trial["verdict"], trial["warm_verdict"], trial["is_applied"]) == ("faster", "slower", True)
    # The emulator's tokens are 60 % slower, and they are nearly all of a job.
    assert trial["warm_change_low_percent"] < 58 < trial["warm_change_high_percent"]
    assert said.startswith("SIMULATED") and "but warm jobs take" in said and not (tmp_path / "lake").exists()
    # Four jobs an hour, of which nearly all boot.
    assert 2000 < trial["boots_per_month"] < 3500
    assert "includes the change in its jobs' time" in said


def test_an_image_that_cannot_be_copied_is_borrowed_and_a_cache_with_no_volume_is_not_applied(coldstart, rig):
    command = ("try", "chat", "--remedy", "compile_cache", "--budget-usd", 3, "--yes")
    with production(rig, image=BUILT_BY_RUNPOD):
        refusal = coldstart(*command, exit_code=2).stderr
        assert "cannot be copied" in refusal and "--borrow" in refusal
        assert {call.method for call in rig.truth.calls} == {"GET"}
        said = coldstart(*command, "--borrow")
    assert "Warning: variant compile_cache" in said.stderr and "took 6 starts" in said.stdout
    assert "Not applied. 2 of 2 boots missed the compile cache." in flowed(said.stdout)
    assert "no network volume is attached" in flowed(said.stdout)
    assert rows(rig.lake, "gold.trials")[0]["saving_s"] is None


def test_nothing_is_spent_on_a_plan_without_a_yes_or_past_the_budget(coldstart, rig, tmp_path):
    command = ("try", "chat", "--remedy", "eager", "--budget-usd")
    with production(rig, image=DOWNLOADING_IMAGE) as chat:
        printed = coldstart(*command, 3, "--plan").stdout
        declined = coldstart(*command, 0.5, input="n\n", exit_code=1).stderr
        assert "nothing was spent" in declined and "before any verdict: allow about $" in declined
        assert "add --yes" in coldstart(*command, 3, input="", exit_code=2).stderr
        assert "did you mean 'chat'" in coldstart("try", "caht", "--budget-usd", 3, exit_code=2).stderr
        assert "raise --budget-usd" in coldstart(*command, 0.05, "--yes", exit_code=2).stderr
    assert {call.method for call in rig.truth.calls} == {"GET"} and OWNERS_SECRET not in printed
    (tmp_path / "c.toml").write_text(printed)
    plan = load_campaign(tmp_path / "c.toml")
    assert (plan.endpoint.copy_of, plan.variants["eager"].env) == (chat, {"ENFORCE_EAGER": "true"})


def test_a_trial_that_stopped_at_its_budget_goes_on_under_its_name(rig):
    def trial(budget_usd, value="1"):
        variants = {"plain": {}, "new": {"env": {"OTHER": value}}}
        plan = campaign(
            variants=variants, stop_when_clear=True, cold_starts_per_cell=2, budget_usd=budget_usd
        )
        return numbered(plan, rig.lake)

    first = rig.run(trial(0.44))
    assert first.is_out_of_budget and 0 < first.n_finished < 4
    assert (trial(2).name, trial(2, "another").name) == ("trial-1", "trial-2")
    assert rig.run(trial(2)).n_run == 4 - first.n_finished
    assert trial(2).name == "trial-2"
    rig.assert_left_as_found()
