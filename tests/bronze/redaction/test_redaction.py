import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bronze.redaction import REDACTED, redact_json, redact_stream, redact_text
from tests.bronze.redaction.planted import BODY, KEY_LINES, LINES, leaks

HARMLESS = [
    "max_num_batched_tokens=8192, tokenizer='Qwen/Qwen3-8B', tokenizer_revision=b968826d9c46dd6066d109",
    "GPU KV cache size: 37,600 tokens",
    "api_key=None, hf_token=True, ssl_keyfile='/etc/key.pem', allow_credentials=False",
    "eos_token='<|im_end|>', pad_token: [PAD], time to first token: 0.25",
    "reading the token /root/huggingface/stored_tokens failed",
    "dispatch key: CPU, cache_key=5f3a9c",
    "disk-cache-for-the-compiled-graphs-1 hf_hub_download hf_overrides={}",
    "http://localhost:8000/models/qwen@main and git@example.com:a/b",
    "http://localhost:8000,ann@example.com",
    "RUNPOD_API_KEY: create one in the console. Send it as a Bearer token.",
    '{"max_tokens":16,"line":"Enter password=","nextPageToken":"abc123def"}',
    "\x1b[32mtoken count\x1b[0m 5",
]


def streamed(text, size=1 << 20):
    data = text.encode()
    return b"".join(redact_stream(data[n : n + size] for n in range(0, len(data), size))).decode()


def as_csv(line):
    text = io.StringIO()
    csv.writer(text).writerow(["before", line, "after"])
    return text.getvalue()


@pytest.mark.parametrize("line", LINES)
def test_a_secret_is_removed_in_every_envelope_and_the_envelope_survives(line):
    assert leaks(line)
    assert not leaks(redact_text(line))
    assert redact_text(redact_text(line)) == redact_text(line)

    frame = {"line": json.dumps({"message": line, "level": "INFO"}), "ts": "then"}
    redacted = redact_text(f"data: {json.dumps(frame)}")
    assert not leaks(redacted)
    assert json.loads(json.loads(redacted.removeprefix("data: "))["line"])["level"] == "INFO"

    assert not leaks(redact_text(f"cut short: {json.dumps(frame)[:-5]}"))


@pytest.mark.parametrize("line", LINES)
def test_a_row_of_csv_keeps_its_cells(line):
    [[before, cell, after]] = csv.reader(io.StringIO(redact_text(as_csv(line))))
    assert (before, leaks(cell), after) == ("before", False, "after")


@pytest.mark.parametrize("line", HARMLESS)
def test_look_alikes_survive(line):
    assert redact_text(line) == line


def test_only_the_secret_goes():
    assert redact_text(f"serve --api-key {BODY} --port 80\r") == f"serve --api-key {REDACTED} --port 80\r"


@pytest.mark.parametrize("at", [1, 3, 10])
@pytest.mark.parametrize("wrap", [str, json.dumps])
def test_colour_codes_do_not_hide_a_secret(at, wrap):
    secret = "hf_" + BODY
    assert redact_text(wrap(f"got {secret[:at]}\x1b[0m{secret[at:]}")) == wrap(f"got {REDACTED}")


@pytest.mark.parametrize("size", [1, 7, 64])
def test_a_secret_split_between_chunks_is_removed(size):
    assert streamed(f"é\nhf_{BODY}\nend", size) == f"é\n{REDACTED}\nend"


@pytest.mark.parametrize(
    "wrap", [str, "2026-01-01T00:00:00Z {}".format, lambda line: json.dumps({"line": line})]
)
def test_a_private_key_goes_and_its_lines_keep_their_numbers(wrap):
    after = "/usr/local/lib/python3/site/packages/vllm"
    redacted = streamed("\n".join(map(wrap, [*KEY_LINES, after])), 50)
    assert redacted.split("\n") == [*map(wrap, [KEY_LINES[0], *[REDACTED] * 3, KEY_LINES[-1], after])]


def test_a_private_key_on_one_line_goes():
    redacted = redact_text(json.dumps({"note": "\n".join(KEY_LINES)}))
    assert json.loads(redacted) == {"note": KEY_LINES[0] + REDACTED + KEY_LINES[-1]}


def test_the_emulators_key_is_a_plain_word_and_stays(monkeypatch):
    monkeypatch.setenv("RUNPOD_API_KEY", "emulated")
    assert streamed("the lake at emulated-lake") == "the lake at emulated-lake"


def test_the_users_own_key_goes_whatever_it_looks_like(monkeypatch):
    monkeypatch.setenv("RUNPOD_API_KEY", "plain+words (1)")
    assert streamed("x\n" * 20_000 + "sent plain+words (1).").endswith(f"x\nsent {REDACTED}.")


@pytest.mark.parametrize("filler", ["ordinary é line\n", "\x1b[32mINFO\x1b[0m coloured line\n"])
@pytest.mark.parametrize("colour", ["", "\x1b[0m", r"\u001b[0m", r"\\x1b[0m", r"\033[K"])
@pytest.mark.parametrize("size", [4096, 1 << 20])
def test_the_native_scan_agrees_with_pythons(filler, colour, size):
    split = f"h{colour}f_{BODY}"
    text = (filler * 300).join(
        f"{line}\n" for line in [*LINES, *LINES[:2], split, "\n".join(KEY_LINES), *HARMLESS]
    )
    redacted = streamed(text, size)
    assert redacted == redact_text(text)
    assert not leaks(redacted)


@pytest.mark.parametrize("colour", [b"", b"\x1b[0m"])
def test_bytes_that_are_not_utf8_do_not_shift_the_native_scan(colour):
    noise = (b"\xff\xfe line\n" + colour) * 70_000 + b"\n"
    assert b"".join(redact_stream([noise + b"hf_" + BODY.encode()])) == noise + REDACTED.encode()


ENV = {
    "MODEL_NAME": "Qwen/Qwen3-8B",
    "MODEL_REVISION": "b968826d9c46dd6066d109eabc62",
    "MAX_NUM_BATCHED_TOKENS": "8",
}
SECRET_ENV = {"HF_TOKEN": "short", "DB_PASS": "1234", "UPSTREAM_AUTH": "letmein", "ANYTHING": BODY}


@pytest.mark.parametrize(
    "form",
    [
        lambda env: {"env": env},
        lambda env: {"env": [{"key": name, "value": value} for name, value in env.items()]},
        lambda env: {"env": [f"{name}={value}" for name, value in env.items()]},
        lambda env: {"diff": [{"field": "template.env", "old": env, "new": json.dumps(env)}]},
        lambda env: [{"field": f"template.env.{name}", "old": None, "new": env[name]} for name in env],
    ],
)
def test_an_environment_keeps_only_its_harmless_values(form):
    expected = form(ENV | dict.fromkeys(SECRET_ENV, REDACTED))
    assert redact_json(form(ENV | SECRET_ENV)) == expected
    assert json.loads(redact_text(json.dumps(form(ENV | SECRET_ENV)))) == expected


def test_a_flag_in_a_list_gives_away_the_next_item():
    assert redact_json(["--api-key", "abc", "--port", "80"]) == ["--api-key", REDACTED, "--port", "80"]


PIECES = st.sampled_from(
    [*"\"'\\:=, [{\n", "password", "api_key", "--hf-token ", "\x1b[0m", "://", "@", BODY, KEY_LINES[0]]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=6
)


@given(VALUES, st.sampled_from([None, 2]))
def test_json_stays_valid_and_keeps_its_lines(value, indent):
    text = json.dumps({"value": value}, indent=indent)
    redacted = redact_text(text)
    assert list(json.loads(redacted)) == ["value"]
    assert redacted.count("\n") == text.count("\n")


def test_real_logs_lose_nothing_harmless(shared):
    logs = [*shared.glob("corpus/*logs/*.log"), *shared.glob("corpus/live-capture/*.jsonl")]
    assert logs
    for log in logs:
        lines = log.read_bytes().split(b"\n")
        redacted = b"".join(redact_stream([log.read_bytes()])).split(b"\n")
        changed = [line for line, kept in zip(lines, redacted, strict=True) if line != kept]
        assert all(b"HF_TOKEN=" in line for line in changed), log.name
