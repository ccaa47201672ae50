"""The calls that Windows lacks or refuses, imitated. Nothing here has run on Windows itself."""

import os
import signal
from types import SimpleNamespace

import pytest

from bronze import storage
from pipelines.cli.spending import real_account
from pipelines.settings import Settings


@pytest.mark.parametrize(("platform", "synced"), [("linux", ["file", "folder"]), ("win32", ["file"])])
def test_a_write_syncs_only_what_the_system_can(tmp_path, monkeypatch, platform, synced):
    seen = []

    def fsync(descriptor):
        is_folder = os.path.samestat(os.fstat(descriptor), (tmp_path / "a").stat())
        seen.append("folder" if is_folder else "file")
        if not is_folder:
            os.write(descriptor, b"")  # Fails unless it is open for writing, as a sync on Windows does.

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(storage, "sys", SimpleNamespace(platform=platform))
    storage.LocalStorage(tmp_path).put("a/b", b"content")
    assert (seen, (tmp_path / "a/b").read_bytes()) == (synced, b"content")


def test_a_campaign_cleans_up_on_sigterm_where_there_is_no_sighup(monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP")
    monkeypatch.setattr("pipelines.account.connect", lambda settings: SimpleNamespace(close=lambda: None))
    with pytest.raises(KeyboardInterrupt), real_account(Settings()):
        signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
