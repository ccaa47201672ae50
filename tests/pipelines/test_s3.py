import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.observation import Kind
from bronze.storage import LockHeldError
from tests.tables import at


@pytest.fixture(params=["folder", "s3"])
def location(request, tmp_path):
    return request.getfixturevalue("s3_url") if request.param == "s3" else str(tmp_path / "lake")


def test_both_stores_keep_the_same_promises(location):
    storage = Lake.at(location).storage
    assert (storage.get("a/one"), storage.exists("a/one"), storage.list("a")) == (None, False, [])
    assert storage.put_if_absent("a/one", b"first")
    assert not storage.put_if_absent("a/one", b"second")
    with storage.staged() as path:
        path.write_bytes(b"large")
        storage.put("a/b/two", path)
    storage.put("ab", b"a neighbour")
    assert list(storage.get_many(["a/one", "a/none", "a/b/two"])) == [b"first", None, b"large"]
    assert (storage.list("a"), sorted(storage.walk("a"))) == (["b", "one"], ["a/b/two", "a/one"])
    assert storage.local_paths(["a/b/two"])[0].read_bytes() == b"large"
    storage.delete(["a/b/two", "a/none"])
    with pytest.raises(FileNotFoundError):
        storage.open("a/b/two")


def test_a_lock_has_one_holder_at_a_time(location):
    first, second = Lake.at(location).storage, Lake.at(location).storage
    with first.lock("job", 0):
        with pytest.raises(LockHeldError, match="job"), second.lock("job", 0):
            pass
        with second.lock("other job", 0):
            pass
    with second.lock("job", 0):
        second.put("written", b"by the second")
    assert first.get("written") == b"by the second"


def test_racing_writers_lose_nothing(s3_url):
    lakes = [Lake.at(s3_url) for _ in range(4)]

    def land(n):
        lake = lakes[n % 4]
        lake.commit([lake.store(Kind.LOG, b"text", origin=f"{n:02d}", observed_at=at(0))], is_simulated=False)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(land, range(20)))
    assert sorted(seen.origin for seen in lakes[0].observations()) == [f"{n:02d}" for n in range(20)]


def test_a_silent_holder_is_succeeded_and_can_write_no_more(s3_url, monkeypatch):
    from bronze.s3 import lease

    monkeypatch.setattr(lease, "STALE_AFTER_S", 1)
    monkeypatch.setattr(lease, "RETRY_EVERY_S", 0.1)
    monkeypatch.setattr(lease.Lease, "_keep_renewing", lambda self: None)
    asleep, successor = Lake.at(s3_url).storage, Lake.at(s3_url).storage
    with asleep.lock("job", 0), successor.lock("job", 30), pytest.raises(ColdstartError, match="lapsed"):
        asleep.put("late", b"")
    assert not successor.exists("late")


def test_a_living_holder_keeps_renewing(s3_url, monkeypatch):
    from bronze.s3 import lease

    monkeypatch.setattr(lease, "STALE_AFTER_S", 0.6)
    storage, seen, deadline = Lake.at(s3_url).storage, set(), time.monotonic() + 30
    with storage.lock("job", 0):
        while len(seen) < 3 and time.monotonic() < deadline:
            seen.add(storage.get("locks/job.lock"))
    assert len(seen) == 3


def test_wrong_credentials_and_a_wrong_bucket_are_named(s3_url, monkeypatch):
    with pytest.raises(ColdstartError, match="NoSuchBucket"):
        Lake.at("s3://no-such-bucket/lake")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    with pytest.raises(ColdstartError, match="credentials") as refusal:
        Lake.at(s3_url)
    assert "mistyped" not in str(refusal.value)


def test_a_store_that_ignores_conditions_is_refused(monkeypatch):
    pytest.importorskip("boto3", reason="the s3 extra is not installed")
    from bronze.s3.storage import S3Storage

    class AcceptsEveryWrite(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(
                b'HTTP/1.1 200 OK\r\nETag: "1"\r\nContent-Length: 0\r\nConnection: close\r\n\r\n'
            )
            self.close_connection = True

    with HTTPServer(("127.0.0.1", 0), AcceptsEveryWrite) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test-access")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test-only")
        with pytest.raises(ColdstartError, match="ignores conditional writes"):
            S3Storage("s3://lakes/lake").put_if_absent("entry", b"")
        server.shutdown()


@pytest.mark.parametrize("url", ["s3://", "gs://bucket/lake"])
def test_a_malformed_address_is_misuse(coldstart, url):
    assert "s3://bucket/prefix" in coldstart("build", "--lake", url, exit_code=2).stderr
