import hashlib
import os
from pathlib import Path

import pytest
import zstandard

from bronze import objects
from bronze.objects import DamagedObjectError, object_key, put_object, read_object

CONTENT = b"".join(b"line %d of the log\n" % n for n in range(200)) + b"no newline at the end"


def test_a_file_is_plain_zstd_named_by_its_content(lake):
    sha256, n_bytes = put_object(lake.storage, [CONTENT[:7], CONTENT[7:]])
    assert (sha256, n_bytes) == (hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))
    with zstandard.open(lake.storage.local_path(object_key(sha256))) as file:
        assert file.read() == CONTENT


@pytest.mark.parametrize("chunk_bytes", [5, 64, 10_000])
def test_chunks_end_where_lines_end(lake, monkeypatch, chunk_bytes):
    monkeypatch.setattr(objects, "CHUNK_BYTES", chunk_bytes)
    chunks = list(read_object(lake.storage, *put_object(lake.storage, [CONTENT])))
    assert b"".join(chunks) == CONTENT
    assert all(chunk.endswith(b"\n") for chunk in chunks[:-1])


@pytest.mark.parametrize("damage", [lambda b: b[:-20], lambda b: b[:30] + b"\0\1\2" + b[33:], lambda b: b""])
def test_damage_is_noticed_and_landing_again_mends_it(lake, damage):
    sha256, n_bytes = put_object(lake.storage, [CONTENT])
    path = lake.storage.local_path(object_key(sha256))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DamagedObjectError, match=sha256):
        list(read_object(lake.storage, sha256, n_bytes))
    put_object(lake.storage, [CONTENT])
    assert b"".join(read_object(lake.storage, sha256, n_bytes)) == CONTENT


def test_each_object_of_a_batch_is_synced_before_it_gets_its_name_and_its_folder_after(lake, monkeypatch):
    batch = {}
    stored = [put_object(lake.storage, [b"result %d\n" % n], batch) for n in range(3)]
    paths = [lake.storage.local_path(object_key(sha256)) for sha256, _ in stored]
    named_at_sync = {}
    monkeypatch.setattr(
        os,
        "fsync",
        lambda file: named_at_sync.update({os.fstat(file).st_ino: set(filter(Path.exists, paths))}),
    )
    lake.storage.put_many(batch)
    for n, path in enumerate(paths):
        assert path not in named_at_sync[path.stat().st_ino]
        assert path in named_at_sync[path.parent.stat().st_ino]
        assert list(read_object(lake.storage, *stored[n])) == [b"result %d\n" % n]
    assert lake.storage.list("staging") == []
