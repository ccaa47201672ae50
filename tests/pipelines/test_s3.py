import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.ledger import entry_key
from bronze.observation import Kind
from bronze.storage import LockHeldError
from pipelines.lake.build import build
from tests.pipelines.lake.toy import counts, land
from tests.s3_proxy import error, serving_proxy
from tests.tables import at


@pytest.fixture(params=["folder", "s3"])
def location(request, tmp_path):
    return request.getfixturevalue("s3_url") if request.param == "s3" else str(tmp_path / "lake")


@pytest.fixture
def proxy(s3_url, s3_server, monkeypatch):
    with serving_proxy(s3_server["AWS_ENDPOINT_URL"]) as server:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        yield server


def test_both_stores_keep_the_same_promises(location):
    storage = Lake.at(location).storage
    assert (storage.get("a/one"), storage.exists("a/one"), storage.list("a")) == (None, False, [])
    assert storage.put_if_absent("a/one", b"first")
    assert not storage.put_if_absent("a/one", b"second")
    with storage.staged() as path:
        path.write_bytes(b"large")
        storage.put("a/b/two", path)
    storage.put("ab", b"a neighbour")
    storage.put_many({"ab": b"replaced", "c/d/three": b"new"})
    assert (storage.get("ab"), storage.get("c/d/three")) == (b"replaced", b"new")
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

    def write(n):
        lake = lakes[n % 4]
        lake.commit([lake.store(Kind.LOG, b"text", origin=f"{n:02d}", observed_at=at(0))], is_simulated=False)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write, range(20)))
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


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_a_store_that_ignores_a_condition_is_refused(s3_url, proxy, header):
    proxy.fault = lambda call: (200, "") if header in call.headers else None
    with pytest.raises(ColdstartError, match="ignores conditional writes, so it cannot hold a lake"):
        Lake.at(s3_url).create()
    assert not Lake.at(s3_url).exists()


def test_a_store_without_conditions_is_refused(s3_url, proxy):
    proxy.fault = lambda call: (501, error("NotImplemented")) if "If-None-Match" in call.headers else None
    with pytest.raises(ColdstartError, match="no conditional writes, so it cannot hold a lake"):
        Lake.at(s3_url).create()


def test_a_conditional_write_that_is_throttled_is_sent_again(s3_url, proxy):
    refusals = [(429, error("TooManyRequests"))]
    proxy.fault = lambda call: refusals.pop() if refusals and call.path.endswith("/entry") else None
    storage = Lake.at(s3_url).storage
    assert storage.put_if_absent("entry", b"landed")
    assert (refusals, storage.get("entry")) == ([], b"landed")


@pytest.mark.parametrize(
    "refusal", [(501, "NotImplemented"), (405, "MethodNotAllowed"), (400, "MissingContentMD5")]
)
def test_without_delete_objects_files_are_deleted_singly(s3_url, proxy, refusal):
    proxy.fault = lambda call: (refusal[0], error(refusal[1])) if call.command == "POST" else None
    storage = Lake.at(s3_url).storage
    for key in ("a/1", "a/2", "a/3"):
        storage.put(key, b"")
    storage.delete(["a/1", "a/3", "a/none"])
    assert storage.list("a") == ["2"]


def test_a_file_that_is_not_deleted_is_named(s3_url, proxy):
    storage = Lake.at(s3_url).storage
    inside = "<DeleteResult><Error><Key>lake/a</Key><Code>AccessDenied</Code></Error></DeleteResult>"
    for reply in [(200, inside), (403, error("AccessDenied"))]:
        proxy.fault = lambda call, reply=reply: reply
        with pytest.raises(ColdstartError, match=r"did not delete .*lake/a \(AccessDenied\)"):
            storage.delete(["a"])


def test_an_error_sent_as_a_200_is_no_success(s3_url, proxy, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    storage = Lake.at(s3_url).storage
    proxy.fault = lambda call: (200, error("InternalError"))
    for call in (
        lambda: storage.put("a", b""),
        lambda: storage.put_if_absent("a", b""),
        lambda: storage.list("a"),
    ):
        with pytest.raises(ColdstartError, match="InternalError"):
            call()


def test_damage_in_the_store_or_the_cache_is_mended(s3_url, proxy, toy, tmp_path):
    lake = Lake.at(s3_url)
    land(lake, "a a")
    [key] = build(lake).tables["silver.counts"]
    proxy.calls.clear()
    build(lake)
    assert proxy.calls
    assert [path for _, path in proxy.calls if ".parquet" in path] == []

    lake.storage.local_paths([key])[0].write_bytes(b"PAR1")
    assert counts(lake) == {"a": 2}

    lake.storage.put(key, b"PAR1")
    build(lake)
    shutil.rmtree(tmp_path / "cache")
    assert counts(lake) == {"a": 2}

    lake.storage.delete([entry_key(0)])
    with pytest.raises(ColdstartError, match="--accept-loss"):
        build(lake)


@pytest.mark.parametrize("url", ["s3://", "gs://bucket/lake"])
def test_a_malformed_address_is_misuse(coldstart, url):
    assert "s3://bucket/prefix" in coldstart("build", "--lake", url, exit_code=2).stderr
