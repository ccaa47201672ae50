"""The demo, run once as a user runs it, and held against what the emulator knows to have happened."""

import json
import re
import shlex
import shutil
import statistics
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg
import pytest
import requests
from click.testing import CliRunner

import coldstart as api
from bronze.lake import Lake
from dashboards.section import sections
from pipelines.cli import main
from pipelines.demo import run
from pipelines.emulator import LEAN_IMAGE, Emulator
from pipelines.lake.catalog import macro_files, tables
from pipelines.lake.manifest import read_manifest
from pipelines.lake.reader import query, read_tables
from pipelines.lake.verify import verify
from silver import sql
from tests.benchmarks.collected_truth import true_causes
from tests.dashboards.winners import assert_agreement
from tests.pipelines.campaign.rig import write_campaign
from tests.pipelines.orchestration.ui import running_ui, wait_for
from tests.s3_server import free_ports

EVALUATION = dg.DagsterEventType.ASSET_CHECK_EVALUATION


class Finished:
    def __init__(self, folder):
        run_demo = run.run_demo

        def keeping_the_truth(*args):
            self.demo = run_demo(*args)
            return self.demo

        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            patch.setenv("COLDSTART_LAKE", str(folder / "real-lake"))
            patch.setattr(run, "run_demo", keeping_the_truth)
            self.result = CliRunner().invoke(main, ["demo"], catch_exceptions=False)
        assert self.result.exit_code == 0, self.result.output
        self.folder, self.lake, self.truth = folder, Lake.at(folder / "demo-lake"), self.demo.truth
        self.containers = {container.id: container for container in self.truth.containers}
        self.probed = [
            job
            for job in self.truth.jobs
            if job.route == "run" and job.endpoint_id == self.truth.jobs[0].endpoint_id
        ]

    def rows(self, sql):
        return query(self.lake, sql).rows()


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return Finished(tmp_path_factory.mktemp("demo"))


def test_it_prints_the_headline_and_the_page_and_marks_all_as_simulated(demo):
    page = demo.folder / "demo-lake/report/index.html"
    assert "SIMULATED" in demo.result.stdout
    assert str(page) in demo.result.stdout
    assert "SIMULATED" in page.read_text()
    assert not (demo.folder / "real-lake").exists()
    assert all(frame["is_simulated"].all() for frame in read_tables(demo.lake, tables()).values())


def test_a_query_gives_no_rows_without_the_input_that_it_needs(demo):
    manifest, connection = read_manifest(demo.lake.storage), sql.connect(macro_files(), has_one_thread=True)
    needy = [table for table in tables().values() if getattr(table.step, "needs", None)]
    assert needy
    for table in needy:
        for name in table.inputs:
            sql.attach(connection, name, demo.lake.storage.local_paths(manifest.tables[name]))
        alike = (other.name for other in needy if other.step.needs == table.step.needs)
        for number, name in enumerate({table.step.needs, *alike} & set(table.inputs)):
            connection.execute(f"create or replace table no_rows_{number} as from {name} limit 0")
            connection.execute(f"create or replace view {name} as from no_rows_{number}")
        assert connection.sql(table.step.text).fetchall() == [], table.name


def test_its_lake_is_whole_and_only_the_slow_release_is_flagged(demo):
    assert verify(demo.lake).damage == []
    assert demo.demo.failed_checks == ["gold.regressions: no_current_slowdown"]


def test_python_gets_each_of_the_reports_charts_as_valid_altair_marked_simulated(demo):
    lake = api.Lake(demo.lake.storage.location)
    drawn = {path.stem for path in (demo.folder / "demo-lake/report/charts").glob("*.svg")}
    assert {"coldstart_by_pool", "boot_anatomy"} <= drawn <= lake.charts().keys()
    for name in drawn:
        assert "SIMULATED" in lake.chart(name).to_dict(validate=True)["title"]["text"], name


def test_whatif_takes_an_endpoint_by_its_name(demo, coldstart):
    [(chat,)] = demo.rows("select distinct endpoint_id from gold.endpoint_daily where endpoint_name = 'chat'")
    asked = ("--rate", "1/h", "--exec-seconds", 1, "--idle-timeout", 5, "--json")
    answer = coldstart("whatif", "--lake", demo.lake.storage.location, "--endpoint", "chat", *asked)
    assert {row["endpoint_id"] for row in json.loads(answer.stdout)} == {chat}


def test_each_collected_endpoint_has_its_true_requests_and_causes(demo):
    rows = demo.rows(
        "select endpoint_name, main_cause, endpoint_id, n_requests, n_provider_jobs, wait_p50_s "
        "from gold.endpoint_summary where period = '7d' and evidence = 'requests' order by endpoint_name"
    )
    assert [row[:2] for row in rows] == [("assistant", "boot"), ("images", "first_job"), ("speech", "queue")]
    for name, cause, endpoint_id, n_requests, n_provider_jobs, wait_p50_s in rows:
        delays = [job.delay_s for job in demo.truth.jobs if job.endpoint_id == endpoint_id]
        assert n_requests == n_provider_jobs == len(delays)
        assert wait_p50_s == pytest.approx(statistics.median(delays), abs=0.002)
        where = f"period = '7d' and endpoint_id = '{endpoint_id}'"
        sql = f"select cause, seconds from gold.wait_causes where {where}"
        found, true = dict(demo.rows(sql)), true_causes(demo.truth, endpoint_id)
        # With few logs, the time before the container counts as boot.
        found["boot"] += found["placement"] + found["image_pull"]
        true["boot"] += true.pop("before_container")
        # No first job is charged more than the typical excess, so their sum comes out a little low.
        for each, slack in (("queue", 0.02), ("boot", 0.02), ("first_job", 0.05)):
            assert found[each] == pytest.approx(true[each], abs=slack * true.total()), (name, each)
        assert any(name in line and cause in line for line in demo.result.stdout.splitlines())


def test_the_command_that_it_prints_proves_the_fix(demo, coldstart, monkeypatch):
    [line] = [line for line in demo.result.stdout.splitlines() if line.startswith("$ coldstart compare")]
    monkeypatch.chdir(demo.folder)
    found = json.loads(coldstart(*shlex.split(line)[2:], "--json").stdout)
    verdicts = {row["measure"]: row["verdict"] for row in found["measures"]}
    assert (verdicts["wait"], verdicts["cost"]) == ("faster", "slower")
    assert "The median wait fell" in demo.result.stdout


def test_every_job_has_its_true_kind_of_start(demo):
    found = dict(demo.rows("select job_id, start_kind from silver.requests where is_probe"))
    assert found == {job.id: job.start_kind for job in demo.probed}
    assert min(Counter(found.values())[kind] for kind in ("boot", "resume", "warm")) >= 5


def test_each_cells_count_and_median_are_the_true_ones(demo):
    delays = defaultdict(list)
    for job in demo.probed:
        if job.start_kind == "boot" and job.status == "COMPLETED":
            container = demo.containers[job.container_id]
            delays[
                container.gpu_pool, container.image, "off" if container.flashboot == "OFF" else "on"
            ].append(job.delay_s)
    cells = demo.rows(
        "select gpu_pool, image, flashboot, n_boots, delay_p50_s from gold.coldstart_by_pool "
        "where scope = 'pool' and n_boots > 0 and image in (select image from silver.requests where is_probe)"
    )
    assert len(cells) == len(delays) == 4 * 3 * 2
    for *cell, n_boots, median in cells:
        true = delays[tuple(cell)]
        assert (n_boots, median) == (len(true), pytest.approx(statistics.median(true), abs=0.002))


def test_the_headline_hit_rate_counts_the_true_resumes(demo):
    sql = "select sum(n_fast) from gold.flashboot_hit_rate where scope = 'pool' and is_headline"
    assert demo.rows(sql) == [(sum(job.start_kind == "resume" for job in demo.probed),)]


def test_each_boots_phases_are_the_true_ones(demo):
    containers = {job.id: demo.containers.get(job.container_id) for job in demo.probed}
    phases = demo.rows(
        "select job_id, phase, seconds from silver.requests join silver.boot_phases using (boot_id) "
        "where is_probe and phase in ('weights_download', 'weights_load', 'compile', 'graph_capture')"
    )
    assert len({job_id for job_id, _, _ in phases}) > 80
    for job_id, phase, seconds in phases:
        # The engine prints each of its two capture passes in whole seconds.
        assert seconds == pytest.approx(containers[job_id].phases[phase], abs=1.5), (job_id, phase)


def test_the_bill_is_the_true_one_and_the_model_comes_near_it(demo):
    [(billed,)] = demo.rows("select sum(billed_usd) from silver.billing")
    assert billed == pytest.approx(demo.truth.bill_usd(), rel=0.001)
    where = f"endpoint_id = '{demo.probed[0].endpoint_id}'"
    [(modelled,)] = demo.rows(f"select sum(billable_cost_usd) from gold.request_costs where {where}")
    assert modelled == pytest.approx(demo.truth.bill_usd(demo.probed[0].endpoint_id), rel=0.1)


def test_the_finding_the_heatmap_and_the_advice_have_the_same_winners(demo):
    pools = {demo.containers[job.container_id].gpu_pool for job in demo.probed if job.container_id}
    finding, moves = assert_agreement(demo.lake, {("example/lean-engine:v1", pool) for pool in pools})
    assert "is the fastest image. On it, 4 GPU pools cannot be told apart" in finding
    assert moves == []


def test_a_change_of_idle_timeout_is_marked_in_its_endpoints_trend(demo):
    sql = "select unnest(changed_fields) from gold.endpoint_trend where wait_p95_s is not null"
    assert demo.rows(sql) == [("idle timeout",)]


def test_the_report_draws_every_section_in_a_browser(demo, tab):
    page = demo.folder / "demo-lake/report/index.html"
    tab.page.goto(page.as_uri())
    assert [name for name in sections() if not tab.page.locator(f"#{name} svg:visible path").count()] == []
    assert (tab.errors, tab.requests) == ([], [page.as_uri()])


@pytest.fixture(scope="module")
def ui(demo, tmp_path_factory):
    """On a copy of the demo's lake, with a campaign file, and at first with no key."""
    folder = tmp_path_factory.mktemp("ui")
    shutil.copytree(demo.folder / "demo-lake", folder / "demo-lake")
    write_campaign(folder, image=LEAN_IMAGE, more='flashboot = ["off", "on"]\nschedule.slots_per_day = 2')
    with Emulator(start=datetime.now(UTC)) as emulator, running_ui(folder, "demo-lake", emulator) as running:
        yield running


@pytest.fixture(scope="module")
def instance(ui):
    with dg.DagsterInstance.from_config(str(ui.folder / "demo-lake/dagster")) as opened:
        yield opened


def test_the_demos_lineage_has_its_campaign_and_its_watching_and_is_never_late(ui, instance):
    nodes = ui.ask("{assetNodes{assetKey{path} dependedByKeys{path} internalFreshnessPolicy{__typename}}}")
    fed = {".".join(node["assetKey"]["path"]): node["dependedByKeys"] for node in nodes}
    assert fed.keys() >= {*tables(), "bronze.poll", "dashboards.report"}
    assert not any(node["internalFreshnessPolicy"] for node in nodes)
    for name in ("campaign_demo", "watch"):
        assert {"path": ["silver", "log_events"]} in fed[f"bronze.{name}"]
        event = instance.get_latest_materialization_event(dg.AssetKey(["bronze", name]))
        assert event.asset_materialization.metadata["dagster/row_count"].value > 0
    assert "enabled: false" in (ui.folder / "demo-lake/dagster/dagster.yaml").read_text()


def test_materialize_all_on_the_demo_with_no_key_ends_green_and_sends_nothing(ui, instance, tab):
    page, n_runs = tab.page, instance.get_runs_count()
    page.set_default_timeout(300_000)
    page.goto(f"{ui.address}/asset-groups")
    page.get_by_role("button", name="Materialize all").click()
    launched = dg.RunsFilter(job_name="__ASSET_JOB")
    # The page's requests go out only while Playwright is being waited on.
    [run] = wait_for(lambda: page.wait_for_timeout(500) or instance.get_runs(launched), "the run")
    # An open page asks the server for news all the time.
    page.goto("about:blank")
    wait_for(lambda: instance.get_run_by_id(run.run_id).is_finished, "the run's end")
    events = instance.all_logs(run.run_id)
    made = {
        event.asset_materialization.asset_key.to_user_string()
        for event in events
        if event.asset_materialization
    }
    assert instance.get_run_by_id(run.run_id).is_success
    assert made >= {"dashboards/report", *(name.replace(".", "/") for name in tables())}
    assert [name for name in made if name.startswith("bronze/")] == []
    assert any(e.user_message.startswith("Nothing was polled: RUNPOD_API_KEY is not set") for e in events)
    assert (ui.emulator.truth.calls, instance.get_runs_count()) == ([], n_runs + 1)
    checks = [e.dagster_event.event_specific_data for e in events if e.dagster_event_type == EVALUATION]
    assert {check.check_name for check in checks if not check.passed} == {"no_current_slowdown"}
    key = dg.AssetCheckKey(dg.AssetKey(["gold", "regressions"]), "no_current_slowdown")
    said = instance.get_latest_asset_check_evaluation_record(key).evaluation.description
    assert re.search(r"summaries boots \d+ % slower since", said), said


def test_a_tables_chart_fits_its_dialog_and_the_report_is_a_link_that_opens(ui, tab):
    page = tab.page
    page.set_default_timeout(300_000)
    page.goto(f"{ui.address}/assets/gold/coldstart_by_pool")
    page.get_by_text("One row per cell").first.wait_for()
    page.get_by_text("Show Markdown").first.click()
    picture = page.locator("[role=dialog] img[src^='data:image/svg']").first
    width = picture.evaluate("image => image.decode().then(() => image.naturalWidth)")
    assert 500 < width <= picture.evaluate("image => image.closest('[role=dialog]').offsetWidth") - 40
    page.goto(f"{ui.address}/assets/dashboards/report")
    address = page.get_by_role("link", name="Open the report").first.get_attribute("href")
    assert tab.errors == []
    page.goto(address)
    assert page.locator("#coldstart_by_pool svg:visible path").count()
    assert requests.get(address.replace("report/index.html", "SIMULATED.txt")).status_code == 404


@pytest.mark.parametrize("command", ["demo", "ui"])
def test_a_lake_whose_ui_is_open_is_refused(ui, coldstart, command):
    port = ["--port", *free_ports(1)] if command == "ui" else []
    assert "stop it first" in coldstart(command, "--lake", ui.folder / "demo-lake", *port, exit_code=1).stderr
    assert (ui.folder / "demo-lake/report/index.html").exists()


def test_slots_queue_and_sigterm_cleans_up_as_ctrl_c_does(ui, instance):
    """It stops the UI, so it is the last to use it."""

    def statuses():
        return sorted(run.status.value for run in instance.get_runs(dg.RunsFilter(job_name="spend_on_trial")))

    [repository] = ui.ask(
        "{repositoriesOrError{...on RepositoryConnection{nodes{name location{name} sensors{name id}}}}}"
    )["nodes"]
    # The refresh that it would start only slows the test.
    [sensor] = [sensor["id"] for sensor in repository["sensors"] if sensor["name"] == "refresh_on_new_data"]
    ui.ask("mutation($id: String){stopSensor(id: $id){__typename}}", id=sensor)
    ui.give_key()
    ui.emulator.faults.throttle(1e9)
    ui.emulator.clock.set_speed(20)
    where = {"repositoryName": repository["name"], "repositoryLocationName": repository["location"]["name"]}
    ui.ask(
        "mutation($all: LaunchBackfillParams!){launchPartitionBackfill(backfillParams: $all){__typename}}",
        all={
            "selector": {"partitionSetName": "spend_on_trial_partition_set", "repositorySelector": where},
            "partitionNames": ["slot-0001", "slot-0002"],
            "forceSynchronousSubmission": True,
        },
    )
    watcher = ui.ask(
        "mutation($run: ExecutionParams!){launchRun(executionParams: $run){...on LaunchRunSuccess{run{id}}}}",
        run={"selector": {**where, "jobName": "watch"}},
    )["run"]["id"]
    wait_for(lambda: ui.emulator.truth.jobs or "FAILURE" in statuses(), "a paid job")
    wait_for(lambda: instance.all_logs(watcher, dg.DagsterEventType.STEP_START), "the watcher")
    assert statuses() == ["QUEUED", "STARTED"]
    ui.process.terminate()
    assert ui.process.wait(600) == 0
    assert (len(ui.emulator.truth.jobs), ui.emulator.endpoints()) == (1, {})
    assert statuses() == ["CANCELED", "CANCELED"]
    assert instance.get_run_by_id(watcher).status.value == "CANCELED"
    last = instance.get_latest_materialization_event(dg.AssetKey(["bronze", "campaign_trial"]))
    assert last.asset_materialization.metadata["state"].value.startswith("cut short")
    assert not ui.is_listening()


def test_another_folder_is_never_replaced(coldstart):
    Path("demo-lake").mkdir()
    Path("demo-lake/thesis.txt").write_text("mine")
    assert "did not make" in coldstart("demo", exit_code=2).stderr
    assert Path("demo-lake/thesis.txt").read_text() == "mine"
