"""A fact has one definition, so every answer counts the same rows. One lake serves all the tests."""

import json
import re

import pytest
from click.testing import CliRunner

from bronze.lake import Lake
from dashboards.section import sections
from gold.advice import starts as advice_starts
from gold.comparison import samples
from gold.whatif import measured
from pipelines.cli import main
from pipelines.lake.reader import query, read_consistently
from tests.conftest import ROOT

HEADER = (
    "submitted_at,provider,endpoint_id,worker_id,kind,image,gpu,model,status,delay_s,execution_s,usd_per_hour"
)


def row(day, hour, endpoint, delay_s, *, status="COMPLETED", kind="cold", **facts):
    cell = {"provider": "", "image": "app:1", "gpu": "4090", "model": "m", "price": 3.6} | facts
    times = f"{delay_s},1" if delay_s else ","
    return (
        f"2026-10-{day:02}T{hour:02}:00:00Z,{cell['provider']},{endpoint},w{day}-{hour},{kind},{cell['image']},"
        f"{cell['gpu']},{cell['model']},{status},{times},{cell['price']}"
    )


ROWS = [
    # Ten boots a side take 40 to 49 s. The new image also has twenty that failed after a long wait.
    *(row(1, n, "ep", 40 + n) for n in range(10)),
    *(row(2, n, "ep", 40 + n, image="app:2") for n in range(10)),
    *(row(3, n, "ep", 210 + n, image="app:2", status="FAILED") for n in range(20)),
    # Of these, only the first two are completed boots.
    row(4, 0, "mixed", 61, image="mix", status=""),
    row(4, 1, "mixed", 62, image="mix", kind="warm"),
    row(4, 2, "mixed", 63, image="mix", status="TIMED_OUT"),
    row(4, 3, "mixed", 64, image="mix", status="500"),
    row(4, 4, "mixed", None, image="mix", status="IN_QUEUE"),
    row(4, 5, "mixed", 1, image="mix"),
    # One name and one card, on two providers.
    *(row(5, n, "chat", 11 + n, provider="Modal", image="two", gpu="H100", price="") for n in range(3)),
    *(row(5, n, "chat", 201 + n, provider="runpod", image="two", gpu="H100", price="") for n in range(3, 6)),
    *(
        row(6, n, "spelled", 100 + n, image="spelled", model=model)
        for n, model in enumerate(["Qwen/Qwen3-8B", "qwen/qwen3-8b", "Qwen3-8B"])
    ),
]


def run(folder, *arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), f"--lake={folder}"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("definitions")
    (folder / "requests.csv").write_text("\n".join([HEADER, *ROWS]))
    (folder / "coldstart.toml").write_text('[[prices]]\ngpu = "H100"\nusd_per_hour = 4.0\n')
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("lake", "import", "requests.csv")
        run("lake", "build")
    return Lake.at(folder / "lake")


def scanned(lake, names):
    return read_consistently(lake, lambda snapshot: {name: snapshot.scan(name) for name in names})


@pytest.mark.parametrize(
    ("endpoint", "image", "delays"), [("mixed", "mix", [61, 62]), ("ep", "app:2", range(40, 50))]
)
def test_the_headline_compare_whatif_and_advice_time_the_same_boots(built, endpoint, image, delays):
    expected = list(delays)
    headline = f"select n_boots, delay_min_s, delay_max_s from gold.coldstart_by_pool where image = '{image}'"
    assert set(query(built, headline).rows()) == {(len(expected), expected[0], expected[-1])}
    compared = samples.timed(samples.from_lake(scanned(built, samples.INPUTS), samples.DELAY))
    assert sorted(compared.filter(image=image)["overall"]) == expected
    [pool] = measured.Measurements(scanned(built, measured.INPUTS)).endpoint(endpoint, image=image).pools
    assert sorted(pool.placement_s + pool.boot_s) == expected
    advised = advice_starts.starts_in_lake(scanned(built, advice_starts.INPUTS))
    assert sorted(advised.filter(image=image, start_kind="boot")["delay_s"]) == expected


def test_failed_jobs_are_counted_and_not_timed(built):
    found = json.loads(run(built.storage.location, "compare", "image=app:1", "image=app:2", "--json").stdout)
    assert (found["a_p50_s"], found["b_p50_s"], found["n_failed_a"], found["n_failed_b"]) == (
        44.5,
        44.5,
        0,
        20,
    )
    assert found["warnings"][0].startswith("B leaves out 20 of 30 starts, which failed")
    overall = "select a_p50_s, b_p50_s from gold.regressions where phase = 'overall'"
    assert query(built, overall).rows() == [(44.5, 44.5)]


def test_two_providers_are_two_cells_and_only_one_has_known_terms(built):
    cells = "select provider, gpu_pool, delay_p50_s from gold.coldstart_by_pool where image = 'two'"
    assert sorted(set(query(built, cells).rows())) == [("modal", None, 12), ("runpod", "ADA_80_PRO", 205)]
    prices = (
        "select distinct provider, usd_per_hour from silver.requests where endpoint_id = 'chat' order by all"
    )
    assert query(built, prices).rows() == [("modal", None), ("runpod", 4)]
    hours = "select provider, n_jobs from gold.endpoint_daily where endpoint_id = 'chat' order by all"
    assert query(built, hours).rows() == [("modal", 3), ("runpod", 3)]


def test_a_models_spellings_are_one_cell_and_silver_keeps_each(built):
    cells = "select model, n_boots from gold.coldstart_by_pool where image = 'spelled' and scope = 'pool'"
    assert query(built, cells).rows() == [("Qwen/Qwen3-8B", 3)]
    assert (
        query(built, "select count(distinct model) from silver.requests where image = 'spelled'").item() == 3
    )
    traced = run(built.storage.location, "trace", "coldstart_by_pool", "--where", "image=spelled").stdout
    assert all(
        f",{spelling},COMPLETED" in traced for spelling in ("Qwen/Qwen3-8B", "qwen/qwen3-8b", "Qwen3-8B")
    )


def test_gold_neither_defines_a_fact_again_nor_names_a_provider():
    copies = re.compile(r"'COMPLETED'|\"COMPLETED\"|outcome_of\(|log_events|(?i:runpod)")
    files = [path for path in (ROOT / "gold").rglob("*") if path.suffix in (".py", ".sql")]
    assert [path.name for path in files if copies.search(path.read_text(encoding="utf-8"))] == []


def test_no_section_of_the_report_works_out_a_figure():
    statistic = re.compile(
        r"\b(count|sum|exact_sum|median\w*|how_many|ratio|wilson_\w+|rate_where_known|avg)\("
    )
    for name, section in sections().items():
        assert not statistic.search(" ".join([section.query, *section.more_queries.values()])), name
