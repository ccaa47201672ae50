import os
import shutil
import signal
import time

import pytest

from bronze.lake import Lake
from pipelines.lake import backlog, catalog, derive, pieces, source_code
from pipelines.lake.build import build
from pipelines.lake.crew import Crew, Helper
from pipelines.lake.reader import read_tables
from tests.samples import write_samples
from tests.silver.logs.given import server_boot, text_of


def square_and_process(number):
    # Long enough for both members to be given work.
    time.sleep(0.05)
    return number**2, os.getpid()


def square_unless_elsewhere(task):
    number, parent = task
    if os.getpid() != parent:
        os.write(2, b"out of luck, HF_TOKEN=hf_abcdefghijklmnopqrstuvwx")
        os.kill(os.getpid(), signal.SIGKILL)
    return square_and_process(number)[0]


@pytest.mark.parametrize(("is_large", "n_processes"), [(False, 1), (True, 2)])
def test_only_large_work_is_shared_and_no_helper_is_left(is_large, n_processes):
    with Crew(2) as crew:
        squares, pids = zip(*crew.map(square_and_process, range(4), is_large=is_large), strict=True)
    assert squares == (0, 1, 4, 9)
    assert len(set(pids)) == n_processes
    for pid in set(pids) - {os.getpid()}:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_the_work_of_a_killed_helper_is_done_here_and_its_error_output_is_kept(caplog):
    with Crew(2) as crew:
        tasks = [(number, os.getpid()) for number in range(4)]
        assert list(crew.map(square_unless_elsewhere, tasks, is_large=True)) == [0, 1, 4, 9]
    [warning] = caplog.messages
    assert "out of luck" in warning
    assert "abcdefgh" not in warning


def test_an_error_reaches_the_caller_as_it_is():
    with Crew(2) as crew, pytest.raises(ValueError, match="'x'"):
        list(crew.map(int, ["1", "x", "x"], is_large=True))


def test_a_helper_with_other_code_does_no_work(monkeypatch):
    monkeypatch.setattr(source_code, "code_version", lambda: "older")
    helper = Helper()
    with pytest.raises((EOFError, OSError)):
        helper.call(abs, -1)
    helper.stop()


def test_a_build_with_helpers_gives_the_same_tables(coldstart, lake, tmp_path, monkeypatch):
    folder = write_samples(tmp_path / "in")
    for day in range(1, 7):
        (folder / f"{day}.log").write_text(text_of(server_boot(86_400 * day)), encoding="utf-8")
    coldstart("import", folder)
    alone = Lake.at(shutil.copytree(lake.storage.location, tmp_path / "alone"))
    build(alone)

    answered, call = [], Helper.call

    def noting(helper, function, item):
        result = call(helper, function, item)
        answered.append(type(item))
        return result

    monkeypatch.setattr(Helper, "call", noting)
    monkeypatch.setattr("pipelines.lake.crew.n_cores", lambda: 2)
    for module, name in ((backlog, "LARGE_BYTES"), (derive, "LARGE_ROWS"), (pieces, "PIECE_BYTES")):
        monkeypatch.setattr(module, name, 1)
    started, start = [], Helper.__init__
    monkeypatch.setattr(Helper, "__init__", lambda helper, **how: started.append(how) or start(helper, **how))
    coldstart("build")
    coldstart("build")
    # The one that started early does the work, and none starts for a build with nothing new.
    assert (started, set(answered)) == ([{"is_early": True}], {pieces.Piece, dict})
    shared, expected = (read_tables(each, catalog.tables()) for each in (lake, alone))
    assert expected["silver.boots"].height == 7
    keyed = [name for name, table in catalog.tables().items() if table.key]
    assert [name for name in keyed if not shared[name].equals(expected[name])] == []
