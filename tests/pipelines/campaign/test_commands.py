import pytest

from bronze.lake import Lake
from pipelines.lake.reader import query
from tests.pipelines.campaign.rig import write_campaign


def test_the_template_is_planned_and_rehearsed_as_it_is_with_no_key(coldstart, tmp_path):
    (tmp_path / "campaign.toml").write_text(coldstart("campaign", "init").stdout, encoding="utf-8-sig")
    plan = coldstart("campaign", "plan", "campaign.toml").stdout
    assert "20 probes to run" in plan and "list prices of 2 November 2026" in plan
    result = coldstart("campaign", "run", "campaign.toml", "--rehearse")
    assert "delay_p50_s" in result.stdout and "20 of 20 probes finished" in result.stdout
    assert "eager against plain, on A40" in result.stdout.replace("NVIDIA ", "")
    assert "simulated" in result.stdout and not (tmp_path / "lake").exists()
    location = tmp_path / "rehearsals" / "first-campaign-1"
    boots = query(
        Lake.at(location),
        """select evidence, start_kind, workers.gpu from silver.requests
        left join silver.workers as workers using (worker_id)
        where cold_method = 'forced' and status = 'COMPLETED'""",
    )
    assert set(boots.rows()) == {("logs", "boot", "NVIDIA A40"), ("logs", "boot", "NVIDIA GeForce RTX 4090")}
    assert "20 of 20" in coldstart("campaign", "status", "campaign.toml", "--lake", location).stdout
    assert (
        "did you mean"
        in coldstart("campaign", "status", "first-campain", "--lake", location, exit_code=2).stderr
    )


@pytest.mark.parametrize(("answer", "exit_code"), [("n\n", 1), ("", 2)])
def test_nothing_is_spent_without_a_yes(coldstart, rig, tmp_path, answer, exit_code):
    write_campaign(tmp_path)
    for command in (["campaign", "run", "campaign.toml"], ["probe", rig.owned, "--force-cold"]):
        result = coldstart(*command, input=answer, env=rig.emulator.environment, exit_code=exit_code)
        assert "nothing was spent" in result.stderr
    assert {call.method for call in rig.truth.calls} == {"GET"}


def test_a_probe_that_could_pass_its_budget_is_refused(coldstart, rig):
    result = coldstart(
        "probe", rig.owned, "--yes", "--budget-usd", 0.1, env=rig.emulator.environment, exit_code=2
    )
    assert "raise --budget-usd" in result.stderr and not rig.truth.jobs


def test_a_probe_prints_both_jobs(coldstart, rig, monkeypatch):
    # The stepped clock, so that a busy machine cannot let the worker go cold again.
    monkeypatch.setattr("pipelines.cli.commands.probe.real_account", lambda _: rig.account())
    result = coldstart("probe", rig.owned, "--yes")
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == ["cold", "warm"]
    assert "simulated" in result.stderr and len(rig.requests()) == 2
