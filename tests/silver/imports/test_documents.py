import json

import pytest

from bronze.observation import Kind
from silver.imports.columns import REQUEST_FIELDS
from silver.imports.jobs import job_record
from silver.imports.options import ReadOptions
from silver.imports.privacy import without_private_text
from tests.silver.imports.given import reading_of, utc, values

NINE = 1773478800
MARKS = {
    "container_start": NINE + 20,
    "serve_spawned": NINE + 21,
    "engine_boot": NINE + 27.5,
    "serve_healthy": NINE + 28,
}
REPLY = {
    "id": "j-1",
    "status": "COMPLETED",
    "delayTime": 30500,
    "executionTime": 700,
    "workerId": "w1",
    "input": {"prompt": "PRIVATE question"},
    "output": [
        {
            "choices": [{"text": "PRIVATE answer"}],
            "usage": {"prompt_tokens": 12, "completion_tokens": 16},
            "timeline": {"marks": MARKS, "notes": {"engine_boot": "PRIVATE"}},
        }
    ],
}
RECORD = {
    "job_id": "j-1",
    "status": "COMPLETED",
    "delay_s": 30.5,
    "execution_s": 0.7,
    "worker_id": "w1",
    "prompt_tokens": 12,
    "completion_tokens": 16,
    "container_started_at": "2026-03-14T09:00:20+00:00",
    "engine_started_at": "2026-03-14T09:00:21+00:00",
    "engine_ready_at": "2026-03-14T09:00:28+00:00",
    "engine_boot_s": 6.5,
}


def test_a_reply_is_reduced_to_timings_usage_and_marks():
    assert job_record(REPLY) == RECORD


def test_usage_is_found_in_a_stream_that_was_cut_anywhere():
    pieces = ['data: {"choices":[],"usage":{"prompt_to', 'kens":3,"completion_tokens":4', "0}}\n\n"]
    assert job_record({"output": pieces}) == {"prompt_tokens": 3, "completion_tokens": 40}


@pytest.mark.parametrize("saved", [REPLY, RECORD, {"sent_at": NINE, "response": REPLY}])
def test_a_saved_reply_and_its_record_read_alike(saved):
    expected = [utc(value[:19]) if name.endswith("_at") else value for name, value in RECORD.items()]
    assert values(saved, *RECORD) == [tuple(expected)]


def test_every_column_reads_back_under_its_own_name():
    samples = {
        "varchar": "some text",
        "bigint": 3,
        "boolean": True,
        "double": 1.234,
        "timestamptz": utc("2026-03-14T09:00:00.25"),
    }
    record = {column.name: samples[column.type.value] for column in REQUEST_FIELDS}
    record |= {
        "status": "IN_QUEUE",
        "flashboot": "on",
        "intent": "cold",
        "cold_method": "idled",
        "endpoint_type": "queue",
        "kept_labels": '{"customer":"acme"}',
    }
    assert values(json.dumps(record, default=str), *record) == [tuple(record.values())]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(REPLY, indent=2),
        json.dumps({"results": [REPLY]}),
        json.dumps({"delay_s": 1, "generated_texts": ["PRIVATE"], "messages": [{"role": "PRIVATE"}]}),
        f"{json.dumps(REPLY)}\n{json.dumps(REPLY)[:-40]}\n",
        'delay_s,Text,prompt,api_key\n1,"PRIVATE\nPRIVATE",PRIVATE,PRIVATE\n',
        'delay_s,text\n1,a, PRIVATE\n2,"never closed\nPRIVATE\n',
    ],
)
def test_prompts_and_generated_text_are_not_landed(text):
    assert "PRIVATE" not in without_private_text(Kind.REQUESTS, text, ReadOptions())


def test_rows_keep_their_lines_when_text_is_dropped():
    assert values('delay_s,text\n1,"two\nlines"\n2,x\n', "source_line") == [2, 4]
    assert values([{"delay_s": 1, "text": "a"}, {"delay_s": 2}], "source_line") == [2, 6]


def test_a_series_gives_a_cold_and_a_warm_request_for_each_run():
    cold = {"status": 200, "job_status": "COMPLETED", "delay_ms": 30500, "total_s": 32, "submit_wall": NINE}
    cold |= {"timeline": {"marks": MARKS}, "phases_s": {"schedule_pull_create": 20.0}}
    runs = [
        {"cold": cold, "warm": {"status": 409, "job_status": 409, "delay_ms": None, "total_s": 0.1}},
        {"cold": {"status": 200, "job_status": "IN_QUEUE", "total_s": 2700}, "warm": None},
    ]
    series = {"mode": "queue", "endpoint": "e1", "label": "l4_flashboot_on", "idle_s": 60, "runs": runs}
    assert values(
        series, "intent", "status", "delay_s", "abandoned_after_s", "idle_gap_s", "engine_boot_s"
    ) == [
        ("cold", "COMPLETED", 30.5, None, None, 6.5),
        ("warm", "409", None, None, None, None),
        ("cold", "IN_QUEUE", None, 2700, 60, None),
    ]
    first = values(series, "endpoint_id", "endpoint_type", "flashboot", "submitted_at", "before_container_s")[
        0
    ]
    assert first == ("e1", "queue", "on", utc("2026-03-14T09:00:00"), 20)
    one, same, other = values(series, "probe_id")
    assert one == same != other


def test_a_sweep_gives_a_row_for_each_rate():
    nan = float("nan")
    runs = [
        {
            "request_rate": 8,
            "summary": {"num_requests": 10, "completed": 9, "failed": 1, "ttft_ms": {"p50": 250}},
        },
        {"request_rate": None, "summary": {"num_requests": 10, "completed": 0, "ttft_ms": {"p50": nan}}},
    ]
    sweep = {"system": "lb", "base_url": "https://e1.api.runpod.ai", "runs": runs}
    assert values(sweep, "sweep", "endpoint_type", "request_rate_per_s", "n_failed", "ttft_p50_s") == [
        ("lb", "load_balancer", 8, 1, 0.25),
        ("lb", "load_balancer", None, 10, None),
    ]


def test_a_vllm_run_where_everything_failed_has_no_latency():
    run = {
        "date": "20260314-100000",
        "num_prompts": "4",
        "request_rate": 2,
        "completed": 4,
        "request_throughput": 1.9,
    }
    run |= {"median_ttft_ms": 80, "p99_e2el_ms": 3000, "max_concurrency": 32}
    failed = run | {"request_rate": "inf", "completed": 0, "median_ttft_ms": 0.0, "p99_e2el_ms": 0.0}
    appended = f"{json.dumps(run)}\n{json.dumps(failed)}\n"
    assert values(appended, "request_rate_per_s", "n_failed", "ttft_p50_s", "e2e_p99_s", "source_line") == [
        (2, 0, 0.08, 3, 1),
        (None, 4, None, None, 2),
    ]
    assert "ran_at" not in reading_of(run).rows
    assert values(run, "ran_at", timezone="Europe/Berlin") == [utc("2026-03-14T09:00")]


def test_a_startup_benchmark_gives_a_row_for_each_start():
    result = {
        "cold_startup_times": [40.5, 41],
        "cold_compilation_times": [20, 21],
        "warm_startup_times": [15],
    }
    assert values(result, "cache_state", "iteration", "startup_s", "compile_s") == [
        ("cold", 0, 40.5, 20),
        ("cold", 1, 41, 21),
        ("warm", 0, 15, None),
    ]


def test_an_unpriced_batch_has_no_price():
    table = """batch_id,backend,n,ok,wall_ms,price_unit,rate_in,rate_hr
a,runpod,50,49,20000,per_gpu_hour,,1.22
b,hosted,50,50,1500,per_m_tokens,3,
c,laptop,50,50,90000,none,,
"""
    assert values(
        table, "n_items", "n_ok", "wall_s", "price_unit", "usd_per_m_prompt_tokens", "usd_per_hour"
    ) == [
        (50, 49, 20, "per_gpu_hour", None, 1.22),
        (50, 50, 1.5, "per_m_tokens", 3, None),
        (50, 50, 90, None, None, None),
    ]
