import pytest

from tests.pipelines.campaign.rig import rigged


@pytest.fixture
def rig(tmp_path):
    with rigged(tmp_path / "lake") as rig:
        yield rig
