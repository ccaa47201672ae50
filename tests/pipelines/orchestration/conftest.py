import shutil

import dagster as dg
import pytest

from bronze.lake import Lake
from pipelines.orchestration.instance import instance_home


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    """An instance as `coldstart ui` makes it. Its tables take a second to create, so tests copy it."""
    home = instance_home(Lake.at(tmp_path_factory.mktemp("new") / "lake"))
    dg.DagsterInstance.from_config(str(home)).dispose()
    return home


@pytest.fixture
def instance(new_home, tmp_path):
    with dg.DagsterInstance.from_config(str(shutil.copytree(new_home, tmp_path / "dagster"))) as opened:
        yield opened
