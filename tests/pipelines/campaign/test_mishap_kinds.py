"""The variations of each mishap, in this process."""

import json
import shutil
from contextlib import nullcontext
from dataclasses import replace

import pytest

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.objects import object_key
from bronze.observation import Kind
from bronze.runpod.control import Control
from bronze.runpod.errors import ForbiddenError
from bronze.runpod.marks import MarkedError
from bronze.storage import LocalStorage
from pipelines.campaign import open_runs
from pipelines.campaign.downloads import DownloadWatch
from pipelines.campaign.journal import LakeLostError, read_history
from pipelines.campaign.runner import run_campaign, run_slot
from pipelines.campaign.single_probe import probe_endpoint
from pipelines.campaign.stopping import stop_runs
from tests.pipelines.campaign.process import during_boot
from tests.pipelines.campaign.rig import ORIGIN, Fuse, all_landed_text, landed, run_fused
from tests.pipelines.campaign.test_recovery import with_new_key
from tests.pipelines.campaign.test_running import kill_while_booting

KINDS = ["created", "borrowed"]


def run_with_key(rig, plan, lacks, **options):
    with rig.account() as account:
        return run_campaign(plan, rig.lake, with_new_key(account, rig.emulator, lacks=[lacks]), **options)


def stop_all(rig):
    said = []
    with rig.account() as account:
        said.append(stop_runs(rig.lake, account, [ORIGIN], lambda progress: said.append(progress.message)))
    return "\n".join(said)


def pauses(calls):
    return [call for call in calls if call.method == "PATCH" and b'"max": 0' in call.body]


def sleeping(rig, seconds, then=lambda: None):
    """An account whose first wait between polls, once a container has started, lasts that long."""

    def rest():
        if naps and any(not container.is_spare for container in rig.truth.containers):
            then()
            rig.emulator.clock.sleep(naps.pop())
        rig.emulator.clock.sleep(1)

    naps = [seconds]
    return rest


def test_a_refusal_of_logs_that_the_checks_could_not_foresee_stops_the_run_at_once(rig, monkeypatch):
    monkeypatch.setattr("pipelines.campaign.checks.check_before_spending", lambda *_, **__: [])
    rig.emulator.faults.break_workers("cuda", times=99)
    with pytest.raises(ForbiddenError, match="GraphQL Read"):
        run_with_key(rig, plan := rig.campaign("borrowed", cold_starts_per_cell=4), "graphql:read")
    [row] = rig.requests()
    assert row["error"].startswith("set_aside") and not row.keys() & {"status", "abandoned_after_s"}
    assert rig.truth.bill_usd() < 0.03
    rig.assert_safe(plan)


def test_a_probe_needs_logs_too_unless_it_is_blind(coldstart, rig, monkeypatch):
    with rig.account() as account:
        scoped = with_new_key(account, rig.emulator, lacks=["graphql:read"])
        with pytest.raises(ForbiddenError, match="--blind"):
            probe_endpoint(rig.lake, scoped, rig.owned, budget_usd=1)
        assert not rig.truth.jobs
        monkeypatch.setattr("pipelines.cli.commands.probe.real_account", lambda _: nullcontext(scoped))
        assert coldstart("probe", rig.owned, "--yes", "--blind").stdout.count("COMPLETED") == 2


def test_a_blind_cell_that_keeps_being_abandoned_is_skipped_and_says_what_it_could_not_see(rig):
    rig.emulator.faults.break_workers("stuck", times=99)
    plan = rig.campaign(cold_starts_per_cell=5, limits={"blind": True, "wait_s": 300})
    outcome = run_with_key(rig, plan, "graphql:read")
    assert (outcome.n_failed, outcome.n_skipped) == (2, 3)
    assert ["logs could not be read" in row["error"] for row in rig.requests()] == [True, True]
    rig.assert_safe(plan)


def test_a_spend_rate_that_is_not_zero_or_not_readable_is_no_all_clear(rig):
    said = []
    run_with_key(rig, rig.campaign(), "account:read", on_progress=said.append)
    assert "Could not read the spend rate" in said[-1].message and "Account Read" in said[-1].message
    rig.emulator.update_endpoint(rig.owned, workers={"min": 1})
    rig.emulator.clock.sleep(3600)
    rig.run(rig.campaign(name="second"), on_progress=said.append)
    # The owner's L4, at October's price.
    assert "still billing $0.69 an hour" in said[-1].message


def test_stop_finds_a_created_endpoint_that_its_lake_does_not_know(rig, tmp_path):
    kill_while_booting(rig, rig.campaign())
    rig.lake = Lake.at(tmp_path / "other")
    with pytest.raises(ColdstartError, match=f"{rig.truth.jobs[0].endpoint_id} .* trial may be billing"):
        stop_all(rig)


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_whose_lake_is_deleted_stops_and_cleans_up(rig, kind):
    during_boot(rig, lambda: shutil.rmtree(rig.lake.storage.root))
    with pytest.raises(LakeLostError), rig.account() as account:
        run_campaign(rig.campaign(kind, cold_starts_per_cell=3), rig.lake, replace(account, await_news=None))
    rig.assert_left_as_found()
    assert len(rig.truth.jobs) == 1 and not rig.lake.storage.root.exists()


def test_a_full_disk_does_not_keep_an_endpoint_from_being_restored(rig):
    class Filling(LocalStorage):
        def put(self, key, content):
            if rig.truth.jobs:
                raise OSError(28, "No space left on device")
            super().put(key, content)

    with pytest.raises(OSError, match="No space"), rig.account() as account:
        run_campaign(rig.campaign("borrowed"), Lake(Filling(rig.lake.storage.root)), account)
    assert rig.emulator.endpoints() == rig.before
    # Its job's id was never written down.
    rig.emulator.clock.sleep(60)
    rig.assert_left_as_found()


def test_an_owners_secret_under_our_name_is_kept_and_neither_is_shown(rig, monkeypatch):
    ours, theirs = (f"{whose}-own-phrase" for whose in ("our", "their"))
    monkeypatch.setenv("MINE", ours)
    kill_while_booting(rig, rig.campaign("borrowed", secrets={"HF_TOKEN": "MINE"}))
    env = rig.emulator.endpoints()[rig.owned]["env"]
    rig.emulator.update_endpoint(rig.owned, env=env | {"HF_TOKEN": theirs}, name="renamed")
    said = stop_all(rig)
    before = rig.before[rig.owned]
    assert rig.emulator.endpoints()[rig.owned] == before | {
        "name": "renamed",
        "env": before["env"] | {"HF_TOKEN": theirs},
    }
    assert "Left env.HF_TOKEN alone" in said
    assert not any(secret in said + all_landed_text(rig.lake) for secret in (ours, theirs))


def test_traffic_alone_keeps_stop_from_pausing_even_between_two_jobs(rig):
    kill_while_booting(rig, rig.campaign("borrowed"))
    rig.emulator.add_traffic(rig.owned, at_s=range(600, 1200, 60))
    rig.emulator.clock.sleep(3600)
    n_calls = len(rig.truth.calls)
    assert "jobs that are not the probe's" in stop_all(rig)
    assert not pauses(rig.truth.calls[n_calls:]) and rig.emulator.endpoints() == rig.before


def test_a_live_campaign_stops_rather_than_overwrite_a_deployment(rig):
    def deploy(progress):
        if "waited" in progress.message:
            rig.emulator.update_endpoint(rig.owned, image="owner/new:v2")

    with pytest.raises(ColdstartError, match="someone has changed image"):
        rig.run(rig.campaign("borrowed", cold_starts_per_cell=2), on_progress=deploy)
    assert rig.emulator.endpoints()[rig.owned] == rig.before[rig.owned] | {"image": "owner/new:v2"}


def test_a_value_that_runpod_rewrites_is_still_restored(rig, monkeypatch):
    def rewriting(control, endpoint_id, settings):
        is_ours = settings.get("image") == "example/bare"
        return patch(control, endpoint_id, settings | ({"image": "example/bare:latest"} if is_ours else {}))

    patch = Control.patch_endpoint
    monkeypatch.setattr(Control, "patch_endpoint", rewriting)
    assert rig.run(rig.campaign("borrowed", images=["example/bare"])).n_failed == 1
    rig.assert_left_as_found()


def test_of_two_runs_that_mark_at_once_the_earlier_gives_way(rig):
    theirs = "owned [borrowed by coldstart trial 0123abcd]"

    class Overtaken(Fuse):
        def step(self, name):
            if name.startswith("after PATCH"):
                rig.emulator.update_endpoint(rig.owned, name=theirs, workers={"max": 0})

    with pytest.raises(MarkedError):
        run_fused(rig, Overtaken(), lambda *given: run_campaign(rig.campaign("borrowed"), *given))
    assert [json.loads(call.body).keys() for call in rig.truth.calls if call.method == "PATCH"] == [{"name"}]
    assert not read_history(rig.lake, ORIGIN).is_open


def test_between_slots_a_mark_guards_the_budget_and_bars_nobody_else(rig, tmp_path):
    plan = rig.campaign("borrowed", cold_starts_per_cell=2, schedule={"slots_per_day": 2})
    rig.run(plan, run_slot, 1)
    between = rig.emulator.endpoints()[rig.owned]
    assert between | {"name": "owned"} == rig.before[rig.owned]
    assert "for its next slot" in open_runs.notices(rig.lake)[0]
    with rig.account() as account:
        with pytest.raises(ColdstartError, match="does not know"):
            run_slot(plan, Lake.at(tmp_path / "new"), account, 1)
        assert len(rig.truth.jobs) == 2
        probe_endpoint(Lake.at(tmp_path / "new"), account, rig.owned, budget_usd=1, force_cold=True)
    assert rig.emulator.endpoints()[rig.owned] == between
    rig.run(plan, run_slot, 2)
    rig.assert_left_as_found()
    assert open_runs.notices(rig.lake) == []


@pytest.mark.parametrize("endpoint_type", ["queue", "load_balancer"])
def test_a_campaign_goes_on_after_a_sleep_with_no_false_timing(rig, endpoint_type):
    plan = rig.campaign(cold_starts_per_cell=2, endpoint={"type": endpoint_type}, budget_usd=1.1)
    rig.emulator.faults.break_workers("stuck")
    with rig.account() as account:
        outcome = run_campaign(plan, rig.lake, replace(account, await_news=sleeping(rig, 600)))
    aside, *others = rig.requests()
    assert aside["error"].startswith("set_aside")
    assert not aside.keys() & {"status", "delay_s", "wall_s", "abandoned_after_s"}
    assert [row["status"] for row in others] == ["COMPLETED"] * 2
    assert rig.truth.bill_usd() <= outcome.spent_usd


def test_a_worker_that_hung_through_the_sleep_is_booked_in_full(rig):
    rig.emulator.faults.break_workers("stuck")
    with rig.account() as account:
        asleep = replace(account, await_news=sleeping(rig, 8 * 3600))
        probed = probe_endpoint(rig.lake, asleep, rig.owned, budget_usd=1, force_cold=True)
    assert probed.failure.startswith("set_aside")
    assert probed.spent_usd == pytest.approx(8 * 0.69, abs=0.2) and rig.truth.bill_usd() <= probed.spent_usd
    rig.assert_left_as_found()


def test_a_campaign_that_wakes_to_its_owners_traffic_gives_the_endpoint_back(rig):
    def traffic():
        rig.emulator.add_traffic(rig.owned, at_s=range(3000, 3700, 20))

    with pytest.raises(ColdstartError, match="is now in use"), rig.account() as account:
        asleep = replace(account, await_news=sleeping(rig, 3600, traffic))
        run_campaign(rig.campaign("borrowed", cold_starts_per_cell=2), rig.lake, asleep)
    assert not [call for call in pauses(rig.truth.calls) if call.at > rig.truth.jobs[0].submitted_at]
    assert rig.emulator.endpoints() == rig.before


def test_without_its_record_of_the_settings_stop_pauses_and_says_what_is_left_to_do(rig):
    kill_while_booting(rig, rig.campaign("borrowed"))
    [record] = [
        o for o in rig.lake.observations([Kind.CAMPAIGN_JOURNAL]) if "borrowing" in rig.lake.read(o).text()
    ]
    rig.lake.storage.put(object_key(record.sha256), b"damaged")
    with pytest.raises(ColdstartError, match=f"{rig.owned} is marked .* By hand"):
        stop_all(rig)
    assert rig.emulator.running_workers() == []


@pytest.mark.parametrize("deployed", [{}, {"image": "owner/new:v2"}])
def test_a_journal_with_no_marks_or_digests_is_named_and_stopped(rig, tmp_path, deployed):
    kill_while_booting(rig, rig.campaign("borrowed"))
    records, rig.lake = landed(rig.lake, Kind.CAMPAIGN_JOURNAL), Lake.at(tmp_path / "older")
    with rig.lake.storage.lock("campaign-trial", wait_s=0):
        for record in records:
            older = {k: v for k, v in record.items() if k not in ("mark", "written", "most_jobs_ended")}
            content, now = json.dumps(older).encode(), rig.emulator.clock.now()
            stored = rig.lake.store(Kind.CAMPAIGN_JOURNAL, content, origin=ORIGIN, observed_at=now)
            rig.lake.commit([stored], is_simulated=True)
    rig.emulator.update_endpoint(rig.owned, name="owned", **deployed)
    assert "Campaign trial is open" in open_runs.notices(rig.lake)[0]
    stop_all(rig)
    assert rig.emulator.endpoints()[rig.owned] == rig.before[rig.owned] | deployed
    assert open_runs.notices(rig.lake) == []


def test_the_warning_reads_no_ledger_and_fails_no_command(coldstart, rig, tmp_path):
    kill_while_booting(rig, rig.campaign())
    lake = (tmp_path / "lake").rename(tmp_path / "named")
    shutil.rmtree(lake / "bronze")
    for args in (["--lake", lake, "campaign", "init"], ["campaign", "status", f"--lake={lake}"]):
        assert "Campaign trial is open" in coldstart(*args).stderr
    (lake / "lake.json").write_text("damaged")
    (tmp_path / "coldstart.toml").write_text("[")
    for location in (lake, lake / "lake.json", "ftp://nowhere"):
        assert coldstart("--lake", location, "campaign", "init").stderr == ""


@pytest.mark.parametrize(
    ("lines", "is_downloading"),
    [
        (["Starting to load model a/b...", "Using FlashAttention version 2"], True),
        (["Loading model from scratch...", "Time spent downloading weights for a/b: 412.5 seconds"], False),
        (
            [
                "Loading model from scratch...",
                "Loading safetensors checkpoint shards:   0% Completed | 0/4 [",
            ],
            False,
        ),
        (["Load weight begin. avail mem=22.1 GB"], True),
        (["Load weight begin. avail mem=22.1 GB", "Load weight end. type=Llama"], False),
        (["Starting download process."], True),
        (["Starting download process.", "Successfully downloaded weights."], False),
        (["Downloading the checkpoint"], True),
        (["Downloading the checkpoint", "Warming up"], False),
        (["Initializing a V1 LLM engine (v0.30.0) with config: download_dir=None"], False),
    ],
)
def test_a_download_is_known_from_the_lines_before_the_silence(lines, is_downloading):
    watch = DownloadWatch()
    for line in lines:
        watch.hear(line)
    assert watch.may_be_downloading == is_downloading
