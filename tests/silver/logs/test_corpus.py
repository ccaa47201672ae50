"""Real logs against their model-labelled answer keys."""

import json
import runpy
from statistics import median

import pytest

from bronze.files.opening import open_texts
from silver.logs.parse import boots_in_files


def boots_at(path):
    return boots_in_files((member.name, member.chunks()) for member in open_texts(path))


@pytest.fixture(scope="module")
def corpus(shared):
    paths = [
        path
        for folder in ("logs", "more-logs", "runpod-logs", "workloads")
        for path in sorted((shared / "corpus" / folder).glob("*.log"))
    ]
    return {path: boots_at(path) for path in paths}


def test_every_boot_matches_its_key(shared, corpus):
    faults = runpy.run_path(str(shared / "tools/score-boots"))["faults"]
    assert corpus
    for path, boots in corpus.items():
        key = [json.loads(line) for line in (path.parent / "expected.jsonl").read_text().splitlines()]
        wanted = [boot for boot in key if boot["file"] == path.name]
        assert len(boots) == len(wanted), path.name
        assert [
            fault for want, boot in zip(wanted, boots, strict=True) for fault in faults(want, boot.to_json())
        ] == [], path.name


def test_little_of_a_vllm_boot_is_a_mere_remainder(corpus):
    boots = [boot for found in corpus.values() for boot in found if boot["engine"] == "vllm"]
    assert median(boot["remainder_s"] / boot["observed_s"] for boot in boots) < 0.1


def test_the_api_s_streams_give_the_published_timers(shared):
    folder = shared / "corpus/live-capture"
    key = [
        row
        for row in map(json.loads, (folder / "expected.jsonl").read_text().splitlines())
        if row["new_container"]
    ]
    boots = sorted(
        (boot for path in folder.glob("*.jsonl") for boot in boots_at(path)),
        key=lambda boot: boot["started_at"],
    )
    timers = ("weights_download_s", "weights_load_s", "compile_s", "graph_capture_s", "init_engine_s")
    assert [[boot[name] for name in timers] for boot in boots] == [
        [row[name] for name in timers] for row in key
    ]
