import shutil

import dagster as dg
import pytest
from alembic.script import ScriptDirectory

from bronze.lake import Lake
from pipelines.orchestration.instance import instance_home


@pytest.fixture(scope="package", autouse=True)
def migrations_are_loaded_once():
    """Dagster loads all its migration scripts again, twice, for each database, and each run has one."""
    load, loaded = ScriptDirectory.from_config, {}

    def from_config(config):
        return loaded.setdefault(config.get_main_option("script_location"), load(config))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ScriptDirectory, "from_config", from_config)
        yield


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
