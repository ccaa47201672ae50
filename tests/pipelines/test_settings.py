import shutil
from pathlib import Path

import pytest

from bronze.errors import MisuseError
from bronze.observation import Kind
from pipelines.lake.reader import query
from pipelines.lake.refresh import land_settings
from pipelines.settings import read_settings
from tests.samples import write_samples

RULES = """
[thresholds]
cold_s = 70

[[labels]]
endpoint = "ep1"
since = 2026-03-02T12:30:00+02:00
set = { gpu = "A40", flashboot = true }

[[labels]]
file = "mistyped.csv"
set = { variant = "never" }

[[prices]]
gpu = "A40"
usd_per_hour = 1.22

[[prices]]
gpu = "ADA_42"
usd_per_hour = 1.10
"""


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "coldstart.toml"


def test_the_option_beats_the_environment_which_beats_the_file(file, monkeypatch):
    assert read_settings().lake == "lake"
    file.write_text('lake = "from-file"')
    assert read_settings().lake == str(file.parent / "from-file")
    monkeypatch.setenv("COLDSTART_LAKE", "from-environment")
    assert read_settings().lake == "from-environment"
    assert read_settings("from-option").lake == "from-option"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_the_file_may_be_saved_as_editors_save_it(file, encoding):
    file.write_bytes('lake = "été"\r\n\r\n[thresholds]\r\ncold_s = 7\r\n'.encode(encoding))
    settings = read_settings()
    assert (Path(settings.lake).name, settings.thresholds.cold_s) == ("été", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[treshold]", "did you mean 'thresholds'"),
        ("[thresholds]\ncold_s = -1", "thresholds.cold_s"),
        ("[thresholds]\ncold_s = 0.1", r"cold_s \(0.1\) must not be below warm_s \(0.3\)"),
        ('[[labels]]\nset = { gpuu = "A40" }', r"labels\[1\].set: gpuu.*did you mean gpu"),
        ('[[labels]]\nsince = 2026-03-02\nuntil = 2026-03-02\nset = { gpu = "A40" }', "later than since"),
        ('[[prices]]\ngpu = "A40"', r"prices\[1\].usd_per_hour"),
        ('[runpod]\napi_url = "localhost"', "runpod.api_url"),
        ("lake = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(file, text, message):
    file.write_text(text)
    with pytest.raises(MisuseError, match=message):
        read_settings()


def test_rules_are_landed_so_that_bronze_alone_gives_the_same_tables(coldstart, file, lake, tmp_path):
    coldstart("import", write_samples(tmp_path / "in"))
    file.write_text(RULES)
    warnings = coldstart("build").stderr
    assert "Rule 2 of [[labels]] in coldstart.toml matches nothing" in warnings
    assert "Price 2 of [[prices]] in coldstart.toml is for 'ADA_42'" in warnings
    assert "Price 1" not in warnings
    coldstart("build")
    assert len(lake.observations([Kind.SETTINGS])) == 1
    file.unlink()
    shutil.rmtree(tmp_path / "lake/silver")
    coldstart("build")
    assert query(
        lake, "select gpu_pool, flashboot, start_kind from silver.requests order by job_id"
    ).rows() == [
        ("ADA_24", "off", "boot"),
        ("ADA_24", "off", "warm"),
        ("AMPERE_48", "on", "fast"),
    ]


def test_only_their_author_withdraws_rules_by_having_none(coldstart, file, lake, tmp_path, monkeypatch):
    def in_force():
        land_settings(lake, read_settings())
        return lake.read(lake.latest(Kind.SETTINGS)).text()

    coldstart("import", write_samples(tmp_path / "in"))
    file.write_text(RULES)
    rules = in_force()
    (tmp_path / "colleague.toml").write_text('lake = "lake"')
    with monkeypatch.context() as patch:
        patch.setenv("COLDSTART_SETTINGS", "colleague.toml")
        assert in_force() == rules
    file.write_text("")
    assert in_force() == "{}"
