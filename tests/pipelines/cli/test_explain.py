import gzip
import io
import json
from types import SimpleNamespace

import pytest

from bronze.files.opening import open_texts
from tests.silver.logs.given import SERVER_PHASES, bare, server_boot, text_of, vllm, worker_life, wrapper


@pytest.fixture
def log(tmp_path):
    def write(lines, envelope="bare", name="a.log"):
        (tmp_path / name).write_text(text_of(lines, envelope), encoding="utf-8")
        return name

    return write


def words(result):
    return " ".join(result.stdout.split())


def test_the_waterfall_names_each_phase_the_longest_and_its_setting(coldstart, log, tmp_path):
    result = coldstart("explain", log(server_boot()), env={"COLUMNS": "93"})
    assert "Ready in 100.0 s" in result.stdout
    assert "Longest phase weights_download 25.0 s, 25% of the time shown." in words(result)
    assert "governed by keep HF_HOME" in words(result)
    # Fifty cells of two seconds: capture runs from second 82 to second 90.
    [bar] = [
        line.partition("%  ")[2] for line in result.stdout.splitlines() if line.startswith("  graph_capture")
    ]
    assert bar == " " * 41 + "█" * 4
    assert not (tmp_path / "lake").exists()


def test_json_is_an_array_of_boots_in_order(coldstart, log):
    files = log(server_boot(500)), log(server_boot()[:13], name="b.log")
    first, second = json.loads(
        coldstart("explain", "--json", "--year", 2026, "--timezone", "-04:00", *files).stdout
    )
    assert {phase["phase"]: phase["seconds"] for phase in first["phases"]} == SERVER_PHASES
    assert (first["started_at"], second["outcome"], second["source_file"]) == (
        "2026-03-02T14:08:20+00:00",
        "incomplete",
        "b.log",
    )


def test_two_exports_of_a_boot_are_one(coldstart, log):
    files = log(worker_life(), "console"), log(worker_life()[5:], "table", "b.log")
    [boot] = json.loads(coldstart("explain", "--json", *files).stdout)
    assert (boot["start_to_ready_s"], boot["worker_id"]) == (110, "ab12cd34ef56gh")


@pytest.mark.parametrize(
    "pack", [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())]
)
def test_standard_input_in_any_encoding(coldstart, pack):
    assert "Ready in 100.0 s" in coldstart("explain", "-", input=pack(text_of(server_boot(), "crlf"))).stdout


def test_a_failure_shows_its_cause_and_line(coldstart, log):
    result = coldstart(
        "explain", log([*server_boot()[:13], vllm(60, "OSError: No space left on device", level="ERROR")])
    )
    assert "Failed after 60.0 s" in result.stdout
    assert "cause disk_full." in words(result)
    assert "line 14 OSError: No space left on device" in words(result)


def test_annotations_say_what_a_line_means_and_what_governs_it(coldstart, log):
    told = words(coldstart("explain", "--annotate", log(server_boot())))
    assert "Lines of graph_capture line 19 90.0 s Graph capturing finished in 8 secs" in told
    assert "# A CUDA graph is recorded for each batch size. Governed by: --max-cudagraph-capture-size" in told


@pytest.mark.parametrize(("options", "stdout"), [((), ""), (("--json",), "[]\n")])
@pytest.mark.parametrize("lines", [[], [bare(0, "hello")]])
def test_a_file_with_no_boot_says_so(coldstart, log, lines, options, stdout):
    result = coldstart("explain", *options, log(lines))
    assert (result.stdout, "No boot found in a.log" in result.stderr) == (stdout, True)


def test_secrets_and_escape_codes_are_never_shown(coldstart, log, tmp_path):
    token = "hf_" + "aB3" * 12
    name = log(
        [
            wrapper(0, f"Starting vLLM: vllm serve m\x07 --hf-token {token}"),
            bare(1, f"OSError: bad {token} \x1bc"),
        ]
    )
    shown = (
        coldstart("explain", "--annotate", "--html", "p.html", name).output
        + coldstart("explain", "--json", name).output
    )
    assert "OSError: bad" in shown
    assert token not in shown + (tmp_path / "p.html").read_text(encoding="utf-8")
    assert not set(shown) & {"\x07", "\x1b"}


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        (("missing.log",), 1, "missing.log"),
        ((".",), 2, "is a folder"),
        (("a.log", "--timezone", "Nowhere"), 2, "not a time zone"),
        (("a.log", "--html", "a.log"), 2, "would overwrite the log"),
        (("a.log", "--json", "--annotate"), 2, "give one of them"),
    ],
)
def test_misuse_is_named(coldstart, log, arguments, exit_code, message):
    log(server_boot())
    assert message in coldstart("explain", *arguments, exit_code=exit_code).stderr


@pytest.mark.parametrize("name", ["a.gz", "-"])
def test_an_archive_that_expands_too_far_is_refused_before_any_of_it_is_parsed(
    coldstart, tmp_path, monkeypatch, name
):
    monkeypatch.setattr("bronze.files.limits.FREE_EXPANDED_BYTES", 1 << 20)
    monkeypatch.setattr("pipelines.explaining.redact_stream", lambda _: pytest.fail("it reached the parser"))
    (tmp_path / "a.gz").write_bytes(packed := gzip.compress(b"line\n" * (1 << 20)))
    assert "expands" in coldstart("explain", name, input=packed, exit_code=1).stderr


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pipe_loses_nothing_by_being_measured(pack, monkeypatch):
    text = b"".join(b"line %d\n" % n for n in range(300_000))
    pipe = io.BytesIO(pack(text))
    pipe.seekable = lambda: False
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=pipe))
    assert [b"".join(member.chunks()) for member in open_texts("-", measure_first=True)] == [text]
