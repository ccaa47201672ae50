import dagster as dg
import pytest

from bronze.observation import Kind
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.resources import LakeResource
from pipelines.settings import read_settings

SETTINGS = '[drop_folder]\npath = "incoming"\nkeep = ["customer"]\n'
HEADER = "job_id,delay_s,execution_s,customer\n"


class Daemon:
    """Does what Dagster's daemon does: evaluates the sensor, and runs what it asks for."""

    def __init__(self, lake):
        self.lake, self.cursor = lake, None
        self.defs = definitions(read_settings())

    def tick(self):
        resources = {"lake": LakeResource(location=self.lake.storage.location)}
        with dg.build_sensor_context(cursor=self.cursor, resources=resources) as context:
            result = self.defs.resolve_sensor_def("import_dropped_files")(context)
        self.cursor = result.cursor
        job = self.defs.resolve_job_def("import_drop_folder")
        return [job.execute_in_process(r.run_config, raise_on_error=False) for r in result.run_requests or ()]

    def landed(self):
        return [self.lake.read(seen).text() for seen in self.lake.observations([Kind.REQUESTS])]


@pytest.fixture
def incoming(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "coldstart.toml").write_text(SETTINGS)
    (tmp_path / "incoming").mkdir()
    return tmp_path / "incoming"


def test_a_file_is_imported_once_it_is_at_rest_and_again_when_it_has_grown(incoming, lake):
    daemon, whole = Daemon(lake), HEADER + "a,15,1,acme\n"
    (incoming / "other.csv.part").write_text(HEADER + "z,1,1,acme\n")
    (incoming / "jobs.csv").write_text(HEADER + "a,1")
    assert daemon.tick() == []
    (incoming / "jobs.csv").write_text(whole)
    assert daemon.tick() == []
    [run] = daemon.tick()
    assert run.success and daemon.landed() == [whole]
    assert [seen.options for seen in lake.observations([Kind.REQUESTS])] == [{"keep.customer": "customer"}]
    assert daemon.tick() == []

    (incoming / "jobs.csv").write_text(whole + "b,2,1,acme\n")
    assert [len(daemon.tick()) for _ in range(3)] == [0, 1, 0]
    assert daemon.landed() == [whole + "b,2,1,acme\n"]


def test_a_refused_file_fails_the_run_alone_and_is_taken_once_the_settings_explain_it(incoming, lake):
    daemon = Daemon(lake)
    (incoming / "clear.csv").write_text(HEADER + "a,1,1,acme\n")
    (incoming / "unitless.csv").write_text("job_id,delay,execution\nb,100,200\n")
    [run] = daemon.tick() + daemon.tick()
    [failure] = run.get_step_failure_events()
    assert "unitless.csv" in failure.step_failure_data.error.message
    assert (len(daemon.landed()), daemon.tick()) == (1, [])

    (incoming.parent / "coldstart.toml").write_text(SETTINGS + 'unit = "ms"')
    [run] = daemon.tick() + daemon.tick()
    assert run.success and len(daemon.landed()) == 2


def test_a_missing_folder_is_named(incoming, lake):
    incoming.rmdir()
    with pytest.raises(dg.Failure, match="incoming is not a folder"):
        Daemon(lake).tick()
