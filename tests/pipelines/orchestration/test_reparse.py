import shutil

import dagster as dg
import pytest

from bronze.lake import Lake
from pipelines.lake.build import build
from pipelines.lake.catalog import tables
from pipelines.lake.reader import read_tables
from pipelines.orchestration.assembly import definitions, with_cluster_jobs
from pipelines.settings import read_settings
from tests.samples import write_samples

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")


@pytest.fixture(autouse=True)
def no_cluster_is_left_running():
    """Dagster leaves that to the end of a run's process. Here it would poll until the last test."""
    yield
    distributed.deploy.spec.close_clusters()


def reparse():
    return with_cluster_jobs(definitions(read_settings()), read_settings()).resolve_job_def("reparse")


def test_two_dask_workers_give_the_same_gold_as_one_process(coldstart, lake, instance, tmp_path, monkeypatch):
    coldstart("import", write_samples(tmp_path / "in"))
    alone = Lake.at(shutil.copytree(lake.storage.location, tmp_path / "alone"))
    build(alone)
    (tmp_path / "coldstart.toml").write_text("[dask]\nn_steps = 2")
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    with dg.execute_job(dg.reconstructable(reparse), instance) as result:
        assert result.success
        outputs = [e for e in result.all_events if e.is_successful_output and e.step_key != "publish"]
    n_bytes = sum(event.step_output_data.metadata["n_bytes"].value for event in outputs)
    assert n_bytes == sum(seen.n_bytes for seen in lake.observations())
    assert len({event.pid for event in outputs}) == 2
    gold = [name for name in tables() if name.startswith("gold.")]
    spread, expected = read_tables(lake, gold), read_tables(alone, gold)
    assert [name for name in gold if not spread[name].equals(expected[name])] == []
    assert spread["gold.coldstart_by_pool"].filter(scope="pool")["n_boots"].sum() == 2
