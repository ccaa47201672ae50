import pytest

from bronze import ledger
from bronze.errors import MisuseError
from bronze.observation import Kind
from pipelines.explaining import explain
from pipelines.lake import build as building
from pipelines.lake.build import build
from pipelines.lake.reader import query
from pipelines.lake.refresh import refresh
from pipelines.settings import read_settings
from tests.silver.logs.given import BANNER, T0, bare, text_of

MARKERS = """
[[markers]]
step = "load_lora"
phase = "weights_load"
start = "Loading LoRA"
end = "LoRA loaded"
"""


def log(t=0):
    said = {0: "== CUDA ==", 10: "Loading LoRA", 40: "LoRA loaded", 50: BANNER}
    return text_of([bare(t + seconds, text) for seconds, text in said.items()], "docker -t")


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.log").write_text(log())
    return tmp_path / "coldstart.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_explain_reads_them_whatever_else_the_file_has_wrong(coldstart, file, encoding):
    file.write_text(f"laek = 1\n{MARKERS}", encoding=encoding)
    [boot] = explain(["a.log"])
    assert boot.phases == {"weights_load": 30, "unattributed": 20}
    assert "load_lora" in coldstart("explain", "--annotate", "a.log").stdout


def test_history_follows_the_markers_in_force_and_needs_only_bronze(file, lake, monkeypatch):
    def land(t):
        seen = lake.store(Kind.LOG, log(t).encode(), origin=f"{t}.log", observed_at=T0)
        lake.commit([seen], is_simulated=False)

    def named_s():
        return query(lake, "select sum(seconds) from silver.boot_steps where step = 'load_lora'").item()

    # A build does not read a closed segment again without cause.
    for module in (ledger, building):
        monkeypatch.setattr(module, "SEGMENT_ENTRIES", 1)
    land(0)
    build(lake)
    file.write_text(MARKERS)
    refresh(lake, read_settings())
    assert named_s() == 30
    file.unlink()
    land(1000)
    build(lake)
    assert named_s() == 60


STEP = 'step = "a"\nphase = "compile"\n'


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("ready = 'up ('", r"markers\[1\].ready: is not a valid regular expression: missing \)"),
        (r"ready = 'is up\Z'", "not a valid regular expression"),
        ("ready = '(a+)+$'", "too slow.*plain characters"),
        ("ready = 'ready|.*'", "too slow.*plain characters"),
        ("ready = ''", "too slow.*plain characters"),
        ("ready = 'is up(?!load)'", "too slow.*backtracking"),
        (r"ready = '(up) and \1'", "too slow.*backtracking"),
        (r"ready = 'is up(\w{900}){900}'", "too slow.*repeats"),
        (f"ready = '{'a' * 501}'", "too slow.*longer than 500"),
        (f"ready = 'key hf_{'aB3' * 12}'", "looks like a secret"),
        (f"{STEP}timer = 'took (.*)'", "needs one group named seconds"),
        (f"{STEP}start = 'Loading'", "step with start and end"),
        ("", "step with start and end"),
        ("step = 'a b'", "must be a name"),
        ("step = 'a'\nstart = 'abc'\nend = 'def'", "give the step's phase: one of setup_script"),
        ("step = 'a'\nphase = 'compiles'\nstart = 'abc'\nend = 'def'", "did you mean 'compile'"),
        ("step = 'imports'\nphase = 'compile'\nstart = 'abc'\nend = 'def'", "is a step of process_start"),
    ],
)
def test_a_marker_is_refused_with_its_reason(file, entry, reason):
    file.write_text(f"[[markers]]\n{entry}")
    for read in (read_settings, lambda: explain(["a.log"])):
        with pytest.raises(MisuseError, match=reason):
            read()
