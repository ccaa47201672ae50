"""What `coldstart` does to the program that imports it, and what that program can do to it."""

import subprocess
import sys

import pytest

import _coldstart_entry
from tests.pipelines.api.given import write_inputs

# It has no `__main__` guard. What the libraries do when they are imported is their own affair.
SCRIPT = """
import atexit, gc, logging, os, signal, sys
from pathlib import Path
import altair, duckdb, filelock, numpy, polars, pydantic, vl_convert
import concurrent.futures.thread, weakref
weakref.finalize(Path, int)  # The first one registers the standard library's own exit handler.

with open("runs", "a") as runs:
    runs.write("ran ")
sys.path.append(Path("not-a-string"))

touched = []
for module, names in {
    gc: "set_threshold freeze disable", atexit: "register unregister", signal: "signal",
    os: "putenv unsetenv chdir", logging: "basicConfig",
}.items():
    for name in names.split():
        setattr(module, name, lambda *args, name=name, **options: touched.append((name, args)))

import coldstart
from pipelines.lake import backlog, crew, pieces

backlog.LARGE_BYTES = pieces.PIECE_BYTES = 1
os.cpu_count = lambda: 2
helped, call = [], crew.Helper.call
crew.Helper.call = lambda *args: helped.append(call(*args)) or helped[-1]

coldstart.explain("worker.log")
lake = coldstart.Lake("lake")
lake.import_files(["requests.csv", "worker.log", "more.csv"], gpu="4090")
assert lake.build().n_requests == 17
lake.table("coldstart_by_pool"), lake.query("select 1"), lake.chart("coldstart_by_pool")
lake.compare("image=a:1", "image=a:2"), lake.whatif(), lake.report()
assert helped
assert touched == [], touched
assert not {"dagster", "click"} & sys.modules.keys()
"""


def python(*args, cwd):
    return subprocess.run([sys.executable, *args], cwd=cwd, capture_output=True, text=True)


def test_a_script_runs_once_sees_no_output_and_has_its_process_left_alone(tmp_path):
    (write_inputs(tmp_path) / "script.py").write_text(SCRIPT)
    (tmp_path / "more.csv").write_text("job_id,delay_ms\nlast,50\n")
    done = python("script.py", cwd=tmp_path)
    assert (done.stderr, done.stdout, done.returncode) == ("", "", 0)
    assert (tmp_path / "runs").read_text() == "ran "


@pytest.mark.parametrize(
    "theirs", [*(f"{name}/__init__.py" for name in _coldstart_entry.PACKAGES), "gold.py"]
)
def test_a_package_that_shadows_ours_gives_one_message_and_is_not_run(tmp_path, theirs):
    (tmp_path / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / theirs).write_text("print('theirs ran')")
    imported = python("-c", "import coldstart", cwd=tmp_path)
    command = python("-c", "from _coldstart_entry import main; main()", "--help", cwd=tmp_path)
    [message] = command.stderr.splitlines()
    assert str(tmp_path / theirs.removesuffix("/__init__.py")) in message
    assert "code location" in message
    assert imported.stderr.splitlines()[-1] == f"Import{message}"
    assert (command.returncode, command.stdout, imported.stdout) == (1, "", "")


def test_a_folder_of_data_shadows_nothing_and_help_loads_no_heavy_library(tmp_path):
    (tmp_path / "gold").mkdir()
    (tmp_path / "gold/sales.csv").touch()
    done = python("-X", "importtime", "-m", "pipelines", "--help", cwd=tmp_path)
    assert "Usage: coldstart" in done.stdout
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"polars", "duckdb", "pydantic", "altair", "dagster"}
