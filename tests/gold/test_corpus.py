"""Gold on real measurements, against figures worked out from the files apart from the pipeline."""

import csv
from statistics import median

import pytest
from click.testing import CliRunner

from bronze.lake import Lake
from dashboards.report.content import read_sections
from pipelines.cli import main
from pipelines.lake.build import build
from pipelines.lake.catalog import tables
from pipelines.lake.checks import run_checks
from pipelines.lake.reader import query, read_consistently
from tests.dashboards.given import drawn
from tests.dashboards.winners import assert_agreement


@pytest.fixture(scope="module")
def real_lake(shared, tmp_path_factory):
    folder, requests = tmp_path_factory.mktemp("real") / "lake", shared / "corpus" / "requests"

    def take(*paths, **labels):
        options = [f"--set={name}={value}" for name, value in labels.items()]
        result = CliRunner().invoke(main, ["import", *map(str, paths), *options, f"--lake={folder}"])
        assert result.exit_code == 0, result.output

    def series(name):
        return requests / "series" / f"serverless_coldstart_{name}.json"

    take(requests / "campaign.csv", requests / "batches.csv", requests / "sweep")
    take(*(shared / "corpus" / "runpod-logs").glob("*.log"))
    # A model name of their own keeps the series out of the campaign's rows.
    facts = {"engine": "emberserve", "model": "series", "gpu": "4090", "weights": "baked"}
    take(series("pagedserve_qwen3_8b_4090_off"), **facts)
    take(series("pagedserve_qwen3_8b_4090_fresh_host"), host_state="image_pulled", **facts)
    take(series("vllm_qwen3_8b_4090_flashboot_on"), variant="flashboot series")
    lake = Lake.at(folder)
    build(lake)
    return lake


def test_the_baked_a100_cell(real_lake):
    rows = query(
        real_lake,
        "select flashboot, n_boots, round(delay_p50_s, 1), n_meant_warm, n_abandoned"
        " from gold.coldstart_by_pool"
        " where scope = 'pool' and gpu_pool = 'AMPERE_80' and image = 'baked' order by flashboot",
    )
    assert rows.rows() == [("off", 12, 274.5, 2, 0), ("on", 11, 31.0, 1, 2)]


def test_every_cell_of_the_campaign_agrees_with_plain_arithmetic(real_lake, shared):
    with (shared / "corpus" / "requests" / "campaign.csv").open() as file:
        requests = list(csv.DictReader(file))
    cells = query(
        real_lake,
        "select * from gold.coldstart_by_pool join gold.cost_per_job"
        " using (scope, gpu, image, model, flashboot)"
        " where scope = 'gpu' and model = 'qwen/qwen3-8b' and start_kind = 'boot'",
    )
    assert cells.height == 12
    for cell in cells.iter_rows(named=True):
        own = [
            row for row in requests if all(row[name] == cell[name] for name in ("gpu", "image", "flashboot"))
        ]
        boots = [row for row in own if float(row["delay_ms"] or 0) > 5000]
        delays_s = [float(row["delay_ms"]) / 1000 for row in boots]
        # The client gave up after about 2,700 s, which the file does not record.
        given_up_s = [2700 for row in own if row["status"] == "IN_QUEUE"]
        costs = [
            (float(row["delay_ms"]) + float(row["execution_ms"])) / 3.6e6 * float(row["usd_per_hour"])
            for row in boots
        ]
        assert (cell["n_boots"], cell["delay_p50_s"], cell["delay_p50_censored_s"]) == pytest.approx(
            (len(boots), median(delays_s), median(delays_s + given_up_s))
        )
        assert cell["wait_cost_usd_p50"] == pytest.approx(median(costs))


def test_a_fresh_host_is_its_own_cohort_under_the_pooled_row(real_lake):
    rows = query(real_lake, "select * from gold.engine_comparison where model = 'series' order by position")
    assert (rows["cohort"][0], rows["n_boots"][0]) == ("pooled", 4)
    assert rows["delay_p50_s"][0] == pytest.approx((17.156 + 17.717) / 2)
    assert rows.filter(host_state="image_pulled").select("n_boots", "delay_p50_s").rows() == [(1, 328.385)]


def test_one_of_three_cold_requests_was_fast(real_lake):
    rows = query(
        real_lake,
        "select n_fast, n_cold, is_method_unknown from gold.flashboot_hit_rate"
        " where scope = 'pool' and variant = 'flashboot series'",
    )
    assert rows.rows() == [(1, 3, True)]


def test_a_batchs_cost_is_its_authors(real_lake):
    rows = query(
        real_lake,
        "select cost.cost_usd, batches.estimated_cost_usd from gold.batch_cost as cost"
        " join silver.batches using (backend, model, concurrency) where backend = 'runpod'",
    )
    assert rows.height == 4
    assert rows["cost_usd"].to_list() == pytest.approx(rows["estimated_cost_usd"].to_list(), abs=1e-6)


def test_gold_keeps_its_promises(real_lake):
    def broken(snapshot):
        gold = (table for table in tables().values() if table.layer == "gold")
        return [result for table in gold for result in run_checks(snapshot, table) if result.n_offenders]

    assert read_consistently(real_lake, broken) == []


def test_the_finding_the_heatmap_and_the_advice_have_the_same_winners(real_lake):
    winners = {(image, pool) for image in ("baked", "fetched") for pool in ("ADA_24", "AMPERE_80")}
    finding, moves = assert_agreement(real_lake, winners)
    assert moves == [("AMPERE_80", "ADA_24")]
    assert finding.endswith("wvllm on AMPERE_80 (A100) would start sooner on another pool.")


def test_flashboot_s_gap_is_given_with_its_placement_and_its_order(real_lake):
    data = read_consistently(real_lake, lambda snapshot: read_sections(snapshot.query, ["flashboot_effect"]))
    words, _ = drawn("flashboot_effect", data["flashboot_effect"])
    # Of the baked A100 runs: the medians of 299.7 and 539.4, and of 4.54 and 14.29.
    assert "placement: off 420 s, on 9.42 s" in words
    assert "9 of 11 on-runs came just after an" in words
    assert "the cause of a gap is open" in words


def test_a_pooled_cost_that_would_lack_worker_vllm_s_boots_is_withheld_and_bounded(real_lake):
    sql = "from gold.cost_by_pool where gpu_pool = 'AMPERE_80' and start_kind = 'all'"
    [row] = query(real_lake, sql).to_dicts()
    assert (row["billable_cost_usd_mean"], row["cost_basis"]) == (None, "estimated")
    assert 0 < row["cost_usd_mean_low"] < row["cost_usd_mean"] < row["wait_cost_usd_mean"]


def test_a_file_with_no_engine_label_is_compared_under_its_image(real_lake):
    sql = (
        "select image, n_boots from gold.engine_comparison where engine is null and is_pooled and n_boots > 0"
    )
    [(image, n_boots)] = query(real_lake, sql).rows()
    assert (image.split()[0], n_boots) == ("worker-vllm", 2)
