"""An upgrade reaches the lakes that older code built."""

import os
import shutil
import subprocess
import sys

import grimp

from pipelines.lake import catalog
from pipelines.lake.source_code import own_files
from silver.contract import Extract, Sql
from tests.conftest import ROOT

PACKAGES = ("bronze", "silver", "gold", "dashboards", "pipelines")


def file_of(module):
    stem = ROOT / module.replace(".", "/")
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


def test_every_steps_version_covers_all_that_it_imports():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    for step, [table, *_] in catalog.steps().items():
        modules = {"pipelines.lake.pieces" if isinstance(step, Extract) else "pipelines.lake.derive"}
        if not isinstance(step, Sql):
            modules.add((step.read if isinstance(step, Extract) else step.compute).__module__)
        imported = modules.union(*map(graph.find_upstream_modules, modules))
        assert set(map(file_of, imported)) <= catalog.step_files(step) <= own_files(), table.name


def test_a_change_to_advice_does_not_have_logs_read_again():
    parsing = catalog.step_files(catalog.tables()["silver.log_events"].step)
    assert ROOT / "silver/logs/engines/vllm.py" in parsing
    # The catalog imports the package, to find its tables.
    assert [path for path in parsing if path.is_relative_to(ROOT / "gold")] == [ROOT / "gold/__init__.py"]


def test_a_new_card_reaches_a_lake_that_was_already_built(tmp_path):
    code = tmp_path / "code"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, code / package)
    shutil.copy(ROOT / "_coldstart_entry.py", code)

    def coldstart(*arguments):
        command = [sys.executable, "-m", "pipelines", *arguments]
        environment = os.environ | {"PYTHONPATH": str(code)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )

    (tmp_path / "requests.csv").write_text("gpu,delay_s\nZ9000,80\n")
    coldstart("import", "requests.csv")
    coldstart("build")
    cards = code / "silver/context/gpus.py"
    cards.write_text(cards.read_text().replace('r"4090"', 'r"(?:4090|Z9000)"'))
    pools = ("query", "select gpu_pool from gold.coldstart_by_pool where scope = 'pool'", "--format", "csv")
    stale = coldstart(*pools)
    assert ("ADA_24" in stale.stdout, "Another version of coldstart" in stale.stderr) == (False, True)
    coldstart("build")
    assert coldstart(*pools).stdout.split() == ["gpu_pool", "ADA_24"]
