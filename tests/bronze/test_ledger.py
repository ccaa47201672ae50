import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from bronze import ledger
from bronze.errors import ColdstartError
from bronze.lake import Lake
from bronze.ledger import DamagedLedgerError, MixedDataError
from bronze.observation import Kind
from tests.tables import at


def land(lake, text, *, is_simulated=False, **details):
    observation = lake.store(Kind.LOG, text.encode(), **{"origin": text, "observed_at": at(0)} | details)
    lake.commit([observation], is_simulated=is_simulated)
    return observation


@pytest.fixture
def short_segments(monkeypatch):
    monkeypatch.setattr(ledger, "SEGMENT_ENTRIES", 4)


def test_opening_a_lake_creates_nothing(tmp_path):
    assert Lake.at(tmp_path / "lake").observations() == []
    assert list(tmp_path.iterdir()) == []


def test_what_is_stored_counts_only_once_committed(lake):
    observation = lake.store(Kind.LOG, b"a line\n", origin="a.log", observed_at=at(0))
    assert lake.observations() == []
    lake.commit([observation], is_simulated=False)
    assert lake.observations() == [observation]
    assert lake.read(observation).text() == "a line\n"


def test_equal_bytes_are_one_file_and_two_observations(lake):
    land(lake, "same", observed_at=at(0))
    land(lake, "same", observed_at=at(300))
    assert len(lake.observations()) == 2
    assert len(list(lake.storage.walk("bronze/objects"))) == 1


def test_racing_writers_lose_nothing(lake, short_segments):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda n: land(Lake.at(lake.storage.location), f"w{n}"), range(30)))
    assert sorted(seen.origin for seen in lake.observations()) == sorted(f"w{n}" for n in range(30))
    assert [entry.number for entry in lake.ledger.entries()] == list(range(30))


def test_full_segments_are_read_from_their_checkpoints(lake, short_segments):
    for n in range(10):
        land(lake, f"f{n}")
    lake.storage.delete(ledger.entry_key(n) for n in range(1, 8))
    assert [seen.origin for seen in lake.observations()] == [f"f{n}" for n in range(10)]
    assert [entry.number for entry in lake.ledger.newest_first()] == list(range(9, -1, -1))


def test_a_damaged_checkpoint_gives_way_to_the_entries(lake, short_segments):
    for n in range(6):
        land(lake, f"f{n}")
    lake.storage.put(ledger.checkpoint_key(0), b"rubbish")
    assert len(lake.observations()) == 6


def test_a_missing_entry_is_named(lake):
    for n in range(3):
        land(lake, f"f{n}")
    lake.storage.delete([ledger.entry_key(1)])
    with pytest.raises(DamagedLedgerError, match=r"0000000001\.json"):
        lake.observations()


def test_a_replaced_observation_stops_counting(lake):
    first = land(lake, "text")
    second = land(lake, "text", labels={"gpu": "A40"}, replaces=[first.id])
    assert lake.observations() == [second]


@pytest.mark.parametrize("is_simulated", [True, False])
def test_simulated_and_real_data_never_share_a_lake(lake, is_simulated):
    land(lake, "first", is_simulated=is_simulated)
    with pytest.raises(MixedDataError, match="never mix"):
        land(lake, "second", is_simulated=not is_simulated)
    assert [seen.origin for seen in lake.observations()] == ["first"]


def test_a_newer_format_is_refused(lake):
    lake.storage.put("lake.json", json.dumps({"format": 2}).encode())
    with pytest.raises(ColdstartError, match=r"format 2.*upgrade"):
        Lake.at(lake.storage.location)


def test_secrets_reach_neither_content_nor_ledger(lake):
    secret = "hf_" + "Qz7" * 12
    observation = land(lake, f"token {secret}", labels={"image": secret})
    assert secret not in lake.read(observation).text()
    assert secret.encode() not in lake.storage.get(ledger.entry_key(0))


@pytest.mark.parametrize("key", ["../outside", "/etc/passwd", "bronze/../../outside"])
def test_a_key_cannot_point_outside_the_lake(lake, key):
    with pytest.raises(ValueError, match="outside the lake"):
        lake.storage.put(key, b"")
