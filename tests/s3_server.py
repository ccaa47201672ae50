"""A real S3 server on loopback: SeaweedFS, where its `weed` program is on the PATH."""

import json
import random
import shutil
import socket
import subprocess
import time
import uuid

import pytest

CREDENTIALS = {"accessKey": "test-access", "secretKey": "test-only"}
SERVICES = ("master", "volume", "filer", "s3")


def free_ports(count):
    """Below the range that the system hands out, so that no client takes one meanwhile."""
    ports = set()
    while len(ports) < count:
        with socket.socket() as probe:
            port = random.SystemRandom().randrange(12_000, 32_000)
            if probe.connect_ex(("127.0.0.1", port)):
                ports.add(port)
    return list(ports)


# Not for the session, since it uses the processor even while idle.
@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    boto3 = pytest.importorskip("boto3", reason="the s3 extra is not installed")
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`) is not on the PATH, so there is no S3 server to test against")
    from botocore.config import Config

    folder, ports = tmp_path_factory.mktemp("seaweedfs"), free_ports(2 * len(SERVICES))
    identity = {"name": "tests", "credentials": [CREDENTIALS], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = [f"-{name}.port={port}" for name, port in zip(SERVICES, ports[:4], strict=True)]
    options += [f"-{name}.port.grpc={port}" for name, port in zip(SERVICES, ports[4:], strict=True)]
    options += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
    options += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=50", f"-dir={folder}"]
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports[3]}",
        "AWS_ACCESS_KEY_ID": CREDENTIALS["accessKey"],
        "AWS_SECRET_ACCESS_KEY": CREDENTIALS["secretKey"],
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    with (folder / "log").open("wb") as log, pytest.MonkeyPatch.context() as patch:
        server = subprocess.Popen(["weed", "server", *options], cwd=folder, stdout=log, stderr=log)
        try:
            for name, value in environment.items():
                patch.setenv(name, value)
            client = boto3.session.Session().client("s3", config=Config(retries={"total_max_attempts": 1}))
            patch.undo()
            _wait_until_writable(client, server, folder / "log")
            yield environment
        finally:
            server.kill()
            server.wait()


def _wait_until_writable(client, server, log):
    from botocore.exceptions import BotoCoreError, ClientError

    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket="lakes")
            client.put_object(Bucket="lakes", Key="ready", Body=b"x" * 10_000)
            return
        except (BotoCoreError, ClientError):
            time.sleep(0.3)
    pytest.fail(f"SeaweedFS did not start:\n{log.read_text()[-2000:]}")


@pytest.fixture
def s3_url(s3_server, monkeypatch, tmp_path):
    """A new, empty lake's address."""
    folders = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "XDG_STATE_HOME": str(tmp_path / "state")}
    for name, value in (s3_server | folders).items():
        monkeypatch.setenv(name, value)
    return f"s3://lakes/{uuid.uuid4().hex}/team lake"
