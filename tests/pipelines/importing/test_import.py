import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

from bronze.objects import OBJECTS
from bronze.observation import Kind
from bronze.simulated import SIMULATED_MARK
from pipelines.cli.progress import describe_progress
from silver.imports.tables import read_imports
from tests.bronze.files.test_opening import workbook, zipped
from tests.bronze.redaction.planted import KEY_LINES, LINES, leaks
from tests.silver.imports.given import REQUESTS, utc

LOG = "2026-03-14T09:00:00Z start container\n2026-03-14T09:00:01Z INFO Starting vLLM\n"
FRAME = json.dumps({"source": "system", "line": "worker is ready", "ts": "2026-03-14T09:00:00Z"})


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


def kinds(lake):
    return {Path(seen.origin).name: seen.kind for seen in lake.observations()}


def records(lake, table="silver.request_records"):
    return read_imports([lake.read(seen) for seen in lake.observations() if seen.kind != Kind.LOG])[table]


def test_kinds_are_told_by_content_and_the_rest_is_skipped_with_a_reason(coldstart, save, lake):
    taken = {
        "a.csv": (LOG, "log"),
        "b": (f"{FRAME}\n", "log"),
        "c.txt": (f"id: 1\ndata: {FRAME}\n\n", "log"),
        "d.json": (f"[{FRAME}, {FRAME}]", "log"),
        "e.txt": ("timestamp,level,message\n2026-03-14 09:00:00,info,worker is ready\n", "log"),
        "f.log": (REQUESTS, "requests"),
        "g.xlsx": (workbook(runs=[["Delay (ms)", "GPU"], [1500, "L4"]]), "requests"),
        "h.json": ('{"id": "j", "status": "IN_QUEUE"}', "requests"),
        "i.csv": ("batch_id,n,wall_ms\nb1,50,1000\n", "batches"),
    }
    skipped = {
        "README.md": "# Logs\n\nSent at 09:00:00.\n\n| name | use |\n|---|---|\n| delay_ms | wait |\n",
        "key.jsonl": '{"job_id": "j-1", "before_container_s": 4}\n',
        "trace.csv": "TIMESTAMP,ContextTokens\n2026-03-14 09:00:00,5\n",
        "workers.json": '{"workers": [{"id": "w", "status": "RUNNING", "startedAt": "2026-03-14T09:00Z"}]}',
        "chart.png": b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 9,
        "header.csv": REQUESTS.splitlines()[0],
        "empty.log": "",
    }
    for name, content in ({name: content for name, (content, _) in taken.items()} | skipped).items():
        save(f"my runs é/{name}", content)
    output = coldstart("import", "my runs é").stdout
    assert kinds(lake) == {name: kind for name, (_, kind) in taken.items()}
    assert all(f"skipped   my runs é/{name}: it " in output for name in skipped)
    assert "Files: took 9, skipped 7." in output


def test_one_bad_file_stops_nothing_else(coldstart, save, lake):
    bad = [
        save("cut.gz", gzip.compress(LOG.encode())[:-9]),
        save("cut.json", '{"runs": [{"cold"'),
        "gone.log",
    ]
    result = coldstart("import", *bad, save("unit.csv", "delay,gpu\n5,L4\n"), save("w.log", LOG), exit_code=1)
    assert kinds(lake) == {"w.log": "log"}
    assert "refused   unit.csv: line 2: delay '5' has no unit: give --unit" in result.stderr
    assert "Files: took 1, refused 4." in result.stdout


def test_an_import_that_finds_nothing_fails(coldstart, save):
    coldstart("import", save("notes.txt", "no times here\n"), exit_code=1)
    assert "took" in coldstart("import", "notes.txt", "--kind", "log").stdout


def test_rows_set_aside_are_counted_shown_and_built(coldstart, save, lake, tmp_path):
    output = coldstart("import", save("r.csv", REQUESTS.replace("250", "soon"))).stdout
    assert "line 3: execution_ms 'soon' is not a number" in output
    assert "1 row set aside" in output
    rejected = records(lake, "silver.rejected_rows")
    assert rejected.select("source_file", "source_line").rows() == [(str(tmp_path / "r.csv"), 3)]


def test_importing_the_same_content_again_changes_nothing(coldstart, save, lake):
    coldstart("import", save("r.csv", REQUESTS), save("w.log", LOG), save("copy.log", LOG), "--set", "gpu=L4")
    output = coldstart("import", "r.csv", save("moved.log.gz", gzip.compress(LOG.encode()))).stdout
    assert "Files: unchanged 2." in output
    assert (len(lake.ledger), list(kinds(lake))) == (1, ["r.csv", "w.log"])


def test_importing_again_corrects_facts_and_keeps_the_rest(coldstart, save, lake):
    save("r.csv", "delay,gpu\n1500,L4\n")
    coldstart("import", "r.csv", "--unit", "s", "--set", "gpu=L4", "--set", "model=m", "--set", "image=x")
    coldstart("import", "r.csv", "--set", "flashboot=TRUE", "--set", "gpu=A40", "--set", "image=")
    coldstart("import", "r.csv", "--unit", "ms")
    [(delay_s, labels)] = records(lake).select("delay_s", "labels").rows()
    assert (delay_s, json.loads(labels)) == (1.5, {"flashboot": "on", "gpu": "A40", "model": "m"})


def test_a_file_that_grew_replaces_itself_and_a_rotated_one_does_not(coldstart, save, lake):
    coldstart("import", save("w.log", LOG), "--set", "gpu=L4")
    coldstart("import", save("w.log", LOG * 2))
    assert [(lake.read(seen).text(), seen.labels) for seen in lake.observations()] == [
        (LOG * 2, {"gpu": "L4"})
    ]
    output = coldstart("import", save("w.log", LOG.replace("09:", "10:") * 3)).stdout
    assert len(lake.observations()) == 2
    assert "still counts" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "flashbot=on"], "did you mean flashboot?"),
        (["--set", "flashboot=maybe"], "is not on or off"),
        (["--set", "usd_per_hour=cheap"], "is not a number"),
        (["--set", "gpu"], "gpu=4090"),
        (["--map", "wait=delay_ms"], "--map delay_ms=wait"),
        (["--map", "wroker_id=w"], "did you mean worker_id?"),
        (["--timezone", "Mars/Olympus"], "not a time zone"),
        (["--encoding", "klingon"], "--encoding"),
    ],
)
def test_a_wrong_option_is_misuse_and_lands_nothing(coldstart, save, lake, arguments, message):
    assert message in coldstart("import", save("w.log", LOG), *arguments, exit_code=2).stderr
    assert not lake.exists()


SIMULATED = [
    f"{LOG}{SIMULATED_MARK}\n",
    "delay_s,is_simulated\n1,true\n",
    '{"delay_s": 1, "is_simulated": true}',
    json.dumps({"delayTime": 1, "output": SIMULATED_MARK}),
]


@pytest.mark.parametrize("simulated", SIMULATED)
@pytest.mark.parametrize("is_lake_simulated", [False, True])
def test_simulated_and_real_files_never_mix(coldstart, save, lake, simulated, is_lake_simulated):
    first, second = (simulated, LOG) if is_lake_simulated else ("delay_s,is_simulated\n1,false\n", simulated)
    coldstart("import", save("first", first))
    assert "this lake holds" in coldstart("import", save("second", second), exit_code=1).stderr
    assert lake.ledger.is_simulated() is is_lake_simulated
    assert len(list(lake.storage.local_path(OBJECTS).rglob("*.zst"))) == 1


def test_secrets_are_gone_whatever_the_encoding_or_archive(coldstart, save, lake, tmp_path):
    log = LOG + "".join(f"09:00:02 {line}\n" for line in (*LINES, *KEY_LINES))
    table = "".join(
        json.dumps({"delay_s": line if n % 2 else 1, "error": line}) + "\n" for n, line in enumerate(LINES)
    )
    members = {"../../w.log": log.encode("utf-16"), "r.jsonl.gz": gzip.compress(table.encode())}
    result = coldstart("import", save("all.zip", zipped(members)))
    assert [seen.origin for seen in lake.observations()] == [
        f"{tmp_path}/all.zip!/{name}" for name in members
    ]
    assert not leaks(result.output + "".join(lake.read(seen).text() for seen in lake.observations()))


def test_standard_input_is_imported(coldstart, lake):
    coldstart("import", "-", input=gzip.compress(LOG.encode()))
    assert kinds(lake) == {"standard input": "log"}


def test_a_lake_inside_the_folder_is_not_imported(coldstart, save):
    coldstart("import", save("w.log", LOG))
    assert "Files: unchanged 1." in coldstart("import", ".").stdout


@pytest.mark.parametrize("pattern", ["logs/a.zip!/w.log", "logs/a.zip", "logs", "*.log", "logs/*", "hash"])
def test_a_forgotten_file_stops_counting_and_can_be_imported_again(coldstart, save, lake, pattern):
    coldstart(
        "import", save("logs/a.zip", zipped({"w.log": LOG})), save("logs.csv", REQUESTS), "--set", "gpu=L4"
    )
    pattern = lake.observations()[0].sha256[:8] if pattern == "hash" else pattern
    coldstart("forget", pattern, "--dry-run")
    assert len(lake.observations([Kind.LOG])) == 1
    coldstart("forget", pattern)
    assert [seen.kind for seen in lake.observations()] == ["requests", "withdrawal"]
    coldstart("import", "logs")
    assert [seen.labels for seen in lake.observations([Kind.LOG])] == [{}]


def test_forget_withdraws_nothing_unless_every_name_matches(coldstart, save, lake):
    coldstart("import", save("w.log", LOG))
    assert "no import matches 'other.log'" in coldstart("forget", "w.log", "other.log", exit_code=1).stderr
    assert kinds(lake) == {"w.log": "log"}


def test_an_export_of_requests_imports_as_it_was(coldstart, save):
    sql = "select * exclude (source_file, source_sha256, source_line, request_id, is_provider_assumed)"
    sql += " from silver.requests order by job_id"
    coldstart("import", save("r.csv", REQUESTS.replace("j-2", "-j2")))
    coldstart("build")
    exported = coldstart("query", "from silver.requests", "--format", "csv").stdout
    coldstart("import", save("export.csv", exported), "--lake", "second")
    coldstart("build", "--lake", "second")
    first, second = (
        coldstart("query", sql, "--format", "json", "--lake", lake).stdout for lake in ("lake", "second")
    )
    assert json.loads(second) == json.loads(first)
    assert [row["delay_s"] for row in json.loads(second)] == [0.018, 123.456]


def test_progress_gives_a_rate_and_the_time_left():
    assert (
        describe_progress("importing", 200e6, 1000e6, 2) == "Importing: 200 of 1,000 MB, 100 MB/s, 8 s left"
    )


def test_the_real_corpus_is_told_apart_and_read_whole(coldstart, shared, lake):
    corpus = shared / "corpus"
    coldstart(
        "import", *corpus.glob("*logs"), *(corpus / name for name in ("live-capture", "requests", "sweeps"))
    )
    coldstart("import", corpus / "requests/client-log.csv", "--times", "end")
    n_logs = len([*corpus.glob("*logs/*.log"), *corpus.glob("live-capture/??????????????.jsonl")])
    assert Counter(kinds(lake).values()) == {
        "log": n_logs,
        "requests": 3,
        "series": 8,
        "sweep": 11,
        "batches": 1,
    }
    assert records(lake, "silver.rejected_rows").is_empty()
    requests = records(lake)
    assert requests.height == 246 + 45 + 12 + 24
    assert requests.filter(wall_s=314.612)["submitted_at"].item() == utc("2026-09-23T18:00:19.388")


def test_a_fact_that_overrules_rows_or_names_no_known_gpu_is_pointed_out(coldstart, save):
    rows = "delay_ms,gpu,usd_per_hour\n1,RTX 4090,1.1\n2,A100,1.1\n3,A100,1.1\n4,,1.1\n"
    said = coldstart("import", save("a.csv", rows), "--set", "gpu=4090", "--set", "usd_per_hour=1.10")
    assert "--set gpu=4090 overrules the file in 2 of its rows" in said.stdout
    assert "usd_per_hour" not in said.stdout
    assert "no known card" not in said.stderr
    assert "gpu=4900 names no known card" in coldstart("import", "a.csv", "--set", "gpu=4900").stderr
    assert "overrules" not in coldstart("import", "a.csv", "--set", "gpu=").stdout


def test_each_of_many_small_results_keeps_its_own_verdict_and_source(coldstart, save, lake):
    for n in range(40):
        result = {"id": f"job-{n}", "status": "COMPLETED", "delayTime": "soon" if n == 7 else 1000 * n}
        save(f"jobs/{n:02d}.json", json.dumps(result | ({"workerId": "w1"} if n % 3 else {})))
    printed = coldstart("import", "jobs", exit_code=1).output
    assert "07.json: line 1: delayTime 'soon' is not a number" in printed
    assert "Files: took 39, refused 1." in printed
    rows = records(lake).select("job_id", "delay_s", "worker_id", "source_file", "record_index").rows()
    assert [(*row[:3], Path(row[3]).name, row[4]) for row in rows] == [
        (f"job-{n}", n, "w1" if n % 3 else None, f"{n:02d}.json", 0) for n in range(40) if n != 7
    ]
