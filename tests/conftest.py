import gc
import ipaddress
import os
import runpy
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory
from click.testing import CliRunner
from hypothesis import settings

from bronze.lake import Lake
from dashboards.export import to_png
from pipelines.cli import main
from pipelines.rasteriser import NO_FONTS
from tests.browser import browser, tab  # noqa: F401
from tests.s3_server import s3_server, s3_url  # noqa: F401
from tests.traffic import traffic  # noqa: F401

ROOT = Path(__file__).parents[1]
SITE = ROOT / "tests/site"
MEMORY, ROOM_BYTES = Path("/dev/shm"), 4 << 30

# Begun first, so that no worker is left with one of them at the end.
SLOWEST = ("test_demo.py", "test_faults.py", "test_working_together.py", "test_s3.py", "test_reparse.py")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_configure():
    runpy.run_path(SITE / "sitecustomize.py")
    # A run in the background inherits SIGINT as ignored, and Dagster would copy that to SIGTERM.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The tests write some hundred thousand small files, at a fraction of the cost in memory.
    if "TMPDIR" not in os.environ and MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > ROOM_BYTES:
        os.environ["TMPDIR"] = tempfile.tempdir = str(MEMORY)


def pytest_collection_finish():
    gc.freeze()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: SLOWEST.index(item.path.name) if item.path.name in SLOWEST else len(SLOWEST))


@pytest.fixture(scope="session", autouse=True)
def isolated_environment():
    """No test sees the developer's key, lake or cluster, and none can connect beyond loopback."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        if host not in (None, "localhost") and not _is_loopback(host):
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("COLDSTART_", "RUNPOD_", "DAGSTER_", "AWS_", "KUBERNETES_")):
                patch.delenv(name)
        patch.setenv("PYTHONPATH", f"{ROOT}{os.pathsep}{SITE}")
        patch.setenv("KUBECONFIG", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
        patch.setenv("NO_PROXY", "127.0.0.1,localhost")
        patch.setattr(socket, "getaddrinfo", loopback_only)
        # It guards against a power cut, which no test makes, and it is slow.
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def migrations_are_loaded_once():
    """Dagster loads all its migration scripts again, twice, for each database, and each run has one."""
    load, loaded = ScriptDirectory.from_config, {}

    def from_config(config):
        return loaded.setdefault(config.get_main_option("script_location"), load(config))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ScriptDirectory, "from_config", from_config)
        yield


@pytest.fixture(scope="session", autouse=True)
def charts_use_the_font_that_vl_convert_carries(tmp_path_factory):
    """So they are laid out alike on every machine, and sooner. It looks for fonts only once."""
    (fonts := tmp_path_factory.mktemp("fonts") / "fonts.conf").write_text(NO_FONTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FONTCONFIG_FILE", str(fonts))
        to_png('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')


def _is_loopback(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@pytest.fixture(scope="session")
def shared():
    """Other people's real data and Runpod's OpenAPI file, where they lie beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the third-party corpus is not beside the checkout, in ../shared")
    return folder


@pytest.fixture
def lake(tmp_path):
    return Lake.at(tmp_path / "lake")


@pytest.fixture
def coldstart(tmp_path, monkeypatch):
    """Runs the command line in an empty folder, where the default lake is the `lake` fixture's."""
    monkeypatch.chdir(tmp_path)

    def run(*args, exit_code=0, **options):
        result = CliRunner().invoke(main, [str(arg) for arg in args], catch_exceptions=False, **options)
        assert result.exit_code == exit_code, result.output
        return result

    return run
