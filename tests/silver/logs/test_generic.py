"""Generic code names no workload, and one log gives one answer with or without a lake."""

import ast
import re
from pathlib import Path

import pytest

import silver.logs
from silver.logs.engines import VOCABULARIES
from silver.logs.parse import boots_in_files
from tests.silver.logs.given import (
    API,
    bare,
    boots_of,
    engine,
    ready,
    server_boot,
    text_of,
    vllm,
    worker_life,
    wrapper,
)
from tests.silver.logs.landed import landed, tables_of


def words_in_code(source):
    """Names, imports and strings. Docstrings and descriptions of columns may give examples."""
    tree = ast.parse(source)
    prose = {
        node
        for parent in ast.walk(tree)
        if (isinstance(parent, ast.Expr) and isinstance(parent.value, ast.Constant))
        or (isinstance(parent, ast.Call) and getattr(parent.func, "id", "") == "Column")
        for node in ast.walk(parent)
    }
    values = (value for node in ast.walk(tree) if node not in prose for _, value in ast.iter_fields(node))
    return {word for v in values if isinstance(v, str) for word in re.findall("[a-z0-9]+", v.lower())}


def test_generic_code_names_no_engine():
    names = {re.split(r"\W", v.engine)[0] for v in VOCABULARIES if v.engine not in (None, "handler")} | {
        "apiserver",
        "enginecore",
    }
    assert "vllm" in names & words_in_code('if run.engine == "vllm": pass')
    for path in Path(silver.logs.__file__).parent.glob("*.py"):
        assert not names & words_in_code(path.read_text()), path.name


def test_the_lake_and_a_plain_parse_merge_sightings_alike():
    life = worker_life()
    files = {
        "whole.log": text_of(life[2:], "docker -t"),
        "table.log": text_of(life[:18], "table"),
        # Two replicas that start in the same second.
        "one.log": text_of(server_boot(900, 40.0), "docker -t"),
        "two.log": text_of([*server_boot(900, 41.0)[:13], *ready(1000)], "docker -t"),
    }
    lake = tables_of(*(landed(text, origin=name) for name, text in files.items()))["boots"]
    parsed = [boot.fields for boot in boots_in_files((name, [text.encode()]) for name, text in files.items())]

    def by_id(boots):
        return {boot["boot_id"]: boot | {"source_sha256": None} for boot in boots}

    assert len(by_id(parsed)) == 3
    assert by_id(parsed) == by_id(lake)


@pytest.mark.parametrize(
    ("line", "given"),
    [
        (
            wrapper(0, "Starting vLLM: vllm serve m --max-cudagraph-capture-size 32 --skip-mm-profiling"),
            {"capture_size": 32, "skips_mm_profiling": True},
        ),
        (
            vllm(
                0,
                "non-default args: {'safetensors_load_strategy': 'eager', 'kv_cache_memory_bytes': 99}",
                API,
            ),
            {"load_strategy": "eager", "kv_cache_bytes": 99, "skips_mm_profiling": None},
        ),
        (
            engine(0, config="download_dir='/v/hf', skip_mm_profiling=False, {\"max_capture_size\": 64}"),
            {"download_dir": "/v/hf", "capture_size": 64, "skips_mm_profiling": None},
        ),
        (
            vllm(0, "Filesystem type for checkpoints: NFS. Checkpoint size: 2 GiB. Available RAM: 9.5 GiB."),
            {"ram_gib": 9.5},
        ),
        (
            bare(
                0, "server_args=ServerArgs(cuda_graph_max_bs=8, download_dir=None, skip_server_warmup=True)"
            ),
            {"capture_size": 8, "splits_graph_flags": None, "download_dir": None, "skips_warmup": True},
        ),
        (
            bare(0, "server_args=ServerArgs(cuda_graph_max_bs_decode=None, skip_server_warmup=False)"),
            {"capture_size": None, "splits_graph_flags": True, "skips_warmup": None},
        ),
    ],
)
def test_what_a_boot_was_given_is_read_from_its_own_lines(line, given):
    [boot] = boots_of([line])
    assert {name: boot[name] for name in given} == given
