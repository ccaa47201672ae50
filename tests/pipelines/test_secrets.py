"""Planted secrets of every kind, followed through the whole pipeline."""

import gzip
import zipfile

import polars as pl
import zstandard

from pipelines.emulator import Emulator
from pipelines.lake.reader import query
from pipelines.orchestration.once import run_jobs
from tests.bronze.redaction.planted import BODY, KEY_LINES, LINES, SHAPED, leaks
from tests.pipelines.orchestration.runpod import emulated
from tests.samples import REQUESTS, WORKER_LOG


def readable_text(path):
    if path.suffix == ".zst":
        with zstandard.open(path, "rt") as file:
            return file.read()
    return pl.read_parquet(path).write_ndjson() if path.suffix == ".parquet" else path.read_text("latin-1")


def plant_files(folder):
    boot = "".join(WORKER_LOG.splitlines(keepends=True)[:4])
    noise = "".join(f"2026-03-02T10:00:41Z {line}\n" for line in [*LINES, *KEY_LINES])
    failure = f"ValueError: Invalid repository ID or local directory specified: {SHAPED[2]}"
    log = f"{boot}{noise}2026-03-02T10:00:42Z {failure}\n"
    folder.mkdir()
    (folder / "utf16.log").write_text(log + "one\n", encoding="utf-16")
    (folder / "packed.log.gz").write_bytes(gzip.compress(f"{log}two\n".encode()))
    with zipfile.ZipFile(folder / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"../{SHAPED[0]}.log", log + "three\n")
    (folder / "requests.csv").write_text(REQUESTS.replace("demo", SHAPED[3]).replace("60000", SHAPED[4]))
    return log


def test_no_secret_of_an_imported_file_is_stored_or_shown(coldstart, lake, tmp_path):
    assert leaks(plant_files(tmp_path / "in"))
    printed = [
        coldstart("import", "in", "--set", f"variant={SHAPED[1]}"),
        coldstart("explain", "in/utf16.log", "in/logs.zip", "--annotate", "--html", "explain.html"),
        coldstart("explain", "in/packed.log.gz", "--json"),
        coldstart("import", f"in/{SHAPED[0]}.log", exit_code=1),
        coldstart("build"),
        coldstart("report"),
        coldstart("trace", "boot_failures"),
        coldstart("query", f"select {SHAPED[0]}", exit_code=1),
    ]
    assert [result.output for result in printed if leaks(result.output)] == []
    assert "model_access" in query(lake, "select failure_kind from silver.boots").to_series()
    written = [
        tmp_path / "explain.html",
        *(path for path in (tmp_path / "lake").rglob("*") if path.is_file()),
    ]
    assert [path for path in written if leaks(str(path) + readable_text(path))] == []


def test_no_secret_of_an_account_reaches_the_lake_the_report_or_dagster(lake, tmp_path):
    env = {
        "MODEL_NAME": "example/tiny",
        "HF_TOKEN": SHAPED[2],
        "WEBHOOK": BODY,
        "DB": f"postgres://me:{BODY}@db",
    }
    with Emulator(seed=4) as emulator:
        endpoint_id = emulator.add_endpoint("chat", env=env | {"OLD_PASSWORD": BODY})
        emulator.update_endpoint(endpoint_id, env=env, workers={"min": 1, "max": 1})
        emulator.clock.sleep(3600)
        run_jobs(lake, ["poll", "refresh"], emulated(emulator))
    texts = {path: readable_text(path) for path in (tmp_path / "lake").rglob("*") if path.is_file()}
    assert any("--hf-token [REDACTED]" in text for text in texts.values())
    assert any("example/tiny" in text for path, text in texts.items() if "dagster" in path.parts)
    assert [path for path, text in texts.items() if leaks(text) or emulator.api_key in text] == []
