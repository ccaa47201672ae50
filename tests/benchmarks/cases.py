"""What is measured. Each case makes its input in `work`, unless that is there already, and yields rows."""

import os
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bronze.lake import Lake
from pipelines.lake.manifest import folder_of, read_manifest
from tests.benchmarks import fleet
from tests.benchmarks.collecting import collector_under_load
from tests.benchmarks.measuring import Cost, coldstart, cost_of, median
from tests.benchmarks.polls import POLLS_PER_DAY, PollHistory
from tests.benchmarks.requests import RequestHistory, land_workers_of

N_WORKERS = 250
N_REPEATS = 3
N_TRIALS = 200
N_RESULTS = 20_000
# The tables of silver that join requests to boots.
JOINS = (
    *("start_times", "merged_requests", "sent_requests", "request_waits", "requests", "request_phases"),
    "starts",
)


class Row(NamedTuple):
    work: str
    cost: Cost
    remark: str = ""


@dataclass(frozen=True)
class Bench:
    work: Path
    # Logs to measure in place of the simulated fleet, and the strings that ripgrep looks for.
    logs: Path | None
    markers: Path | None
    poll_days: int

    def made(self, name, make):
        """`make` fills a path, which gets its name only once it is whole."""
        path, draft = self.work / name, self.work / f"{name}.draft"
        if not path.exists():
            shutil.rmtree(draft, ignore_errors=True)
            make(draft)
            draft.rename(path)
        return path

    def fleet(self):
        return self.logs or self.made("fleet", lambda folder: fleet.write_fleet(folder, N_WORKERS))

    def ripgrep(self, logs):
        markers = self.markers or self.made("markers", lambda file: file.write_text("\n".join(fleet.MARKERS)))
        return cost_of("rg", "--no-ignore", "-F", "-f", markers, logs)


def import_and_build(bench):
    """A fleet's logs from nothing to gold, then a build with nothing new."""
    yield from _from_nothing(bench, bench.fleet(), N_REPEATS)
    yield Row("build with nothing new", _typical("build", "--lake", bench.work / "lake"))


def chatty_fleet(bench):
    """The same fleet, with an application's own lines for traffic."""
    logs = bench.logs or bench.made(
        "chatter", lambda path: fleet.write_fleet(path, N_WORKERS, is_chatty=True)
    )
    yield from _from_nothing(bench, logs, N_REPEATS)


def small_files(bench):
    """20,000 files of one job result each, and then one more."""
    files = bench.made("results", lambda folder: fleet.write_job_results(folder, range(N_RESULTS)))
    another = bench.made("one-result", lambda folder: fleet.write_job_results(folder, [N_RESULTS]))
    lake = bench.work / "lake"
    shutil.rmtree(lake, ignore_errors=True)
    yield Row(f"import {N_RESULTS:,} files", coldstart("import", files, "--lake", lake))
    yield Row("build", coldstart("build", "--lake", lake), _contents(lake))
    coldstart("import", another, "--lake", lake)
    yield Row("build after one more", coldstart("build", "--lake", lake), _contents(lake))


def large_table(bench):
    """`import` of a CSV with a million rows."""
    table = bench.made("requests.csv", lambda path: fleet.write_requests(path, 1_000_000))
    lake = bench.work / "lake"
    shutil.rmtree(lake, ignore_errors=True)
    yield Row(f"import {table.stat().st_size / 1e6:.0f} MB", coldstart("import", table, "--lake", lake))


def ten_fleets(bench):
    """Ten times the fleet. Needs 11 GB of disk."""
    logs = bench.made("ten-fleets", lambda folder: fleet.write_fleet(folder, 10 * N_WORKERS))
    yield from _from_nothing(bench, logs, 1)


def one_large_file(bench):
    """A single log of 5 GB."""
    logs = bench.made("large-file", lambda folder: fleet.write_fleet(folder, 1310, is_one_file=True))
    yield from _from_nothing(bench, logs, 1)


def silver_to_gold(bench):
    """100,000 boots and 1,000,000 requests."""
    files = bench.made("boots", lambda folder: fleet.write_boots_and_requests(folder, 2000, 50, 10))
    lake = bench.made("boots-lake", lambda folder: coldstart("import", files, "--lake", folder))
    coldstart("build", "--lake", lake)
    for work, folders in (("gold", []), ("gold and silver's joins", [f"silver.{name}" for name in JOINS])):
        for folder in ("gold", *map(folder_of, folders)):
            shutil.rmtree(lake / folder)
        yield Row(f"build {work}", coldstart("build", "--lake", lake), _contents(lake))


def one_more_poll(bench):
    """A poll that caught a boot, after one year of five-minute polls and after three."""
    lake = None
    for days in (bench.poll_days, 3 * bench.poll_days):
        lake = bench.made(f"polls-{days}", lambda folder, n=days, last=lake: _land_days(folder, n, last))
        history, costs = PollHistory(Lake.at(lake)), []
        for _ in range(N_REPEATS):
            history.land_until_a_poll_with_logs()
            coldstart("build", "--lake", lake)
            history.land(1)
            costs.append(coldstart("build", "--lake", lake))
        yield Row(f"build after poll {history.n_polls:,}", median(costs), _contents(lake))
        yield Row("build with nothing new", _typical("build", "--lake", lake))


def ten_more_requests(bench):
    """Ten new requests, alone and beside a poll, with 100,000 in the lake and with 1,000,000."""
    history = RequestHistory()
    for n_requests in (100_000, 1_000_000):
        files = bench.made(f"requests-{n_requests}", lambda folder, n=n_requests: history.write(folder, 0, n))
        lake = bench.made(
            f"{files.name}-lake", lambda folder, f=files: coldstart("import", f, "--lake", folder)
        )
        coldstart("build", "--lake", lake)
        costs = [_after_ten_requests(bench, history, lake) for _ in range(N_REPEATS)]
        yield Row("build after 10 requests", median(costs), _contents(lake))
        shutil.rmtree(polled := bench.work / "lake", ignore_errors=True)
        _link(lake, polled)
        # The first poll is left out, since it brings the endpoints' settings.
        costs = [_after_ten_requests(bench, history, polled, is_polled=True) for _ in range(1 + N_REPEATS)]
        yield Row("and a poll of their workers", median(costs[1:]), _contents(polled))


def start_up(bench):
    """`explain` on one worker's log, and `--help`."""
    folder = bench.logs or bench.made("one-worker", lambda folder: fleet.write_fleet(folder, 1))
    log = min(_files_in(folder))
    yield Row(f"explain {log.stat().st_size / 1e6:.1f} MB", _typical("explain", log))
    yield Row("--help", _typical("--help"))


def false_alarms(bench):
    """Seeded trials of a change that does nothing, and of the compile cache."""
    for change in ("nothing", "compile_cache"):
        printed = bench.work / "trials.txt"
        command = ("-m", "tests.benchmarks.trials", N_TRIALS, "--change", change, "--out", printed)
        yield Row(f"{N_TRIALS} of {change}", cost_of(sys.executable, *command), printed.read_text().strip())


def collect_results(bench):
    """`collect` taking webhooks of 4 kB as fast as 32 senders can post them."""
    lake = bench.work / "collected"
    shutil.rmtree(lake, ignore_errors=True)
    cost, replies_s = collector_under_load(lake, N_RESULTS)
    yield Row(
        f"collect {N_RESULTS:,} results",
        cost,
        f"{N_RESULTS / cost.wall_s:,.0f} a second, {1000 * cost.cpu_s / N_RESULTS:.2f} ms of CPU each, "
        f"p99 reply {1000 * statistics.quantiles(replies_s, n=100)[-1]:.0f} ms",
    )


CASES = {
    "fleet": import_and_build,
    "chatter": chatty_fleet,
    "small-files": small_files,
    "large-table": large_table,
    "start-up": start_up,
    "ten-fleets": ten_fleets,
    "large-file": one_large_file,
    "gold": silver_to_gold,
    "polls": one_more_poll,
    "requests": ten_more_requests,
    "trials": false_alarms,
    "collect": collect_results,
}


def _from_nothing(bench, logs, n_repeats):
    lake, rounds = bench.work / "lake", []
    # Untimed, so that the logs are in the page cache and the modules are compiled.
    bench.ripgrep(logs)
    coldstart("build", "--lake", bench.work / "empty")
    for _ in range(n_repeats):
        shutil.rmtree(lake, ignore_errors=True)
        searching = bench.ripgrep(logs)
        importing, building = coldstart("import", logs, "--lake", lake), coldstart("build", "--lake", lake)
        rounds.append((importing.then(building), searching, importing, building))
    both, searching, importing, building = map(median, zip(*rounds, strict=True))
    n_raw, n_kept = (sum(file.stat().st_size for file in _files_in(f)) for f in (logs, lake / "bronze"))
    yield Row(f"ripgrep on {n_raw / 1e6:,.0f} MB", searching)
    yield Row("import", importing, f"bronze is {n_kept / n_raw:.1%} of the logs")
    yield Row("build", building, _contents(lake))
    yield Row(
        "import and build",
        both,
        f"{both.wall_s / searching.wall_s:.1f} × ripgrep, {both.cpu_s / searching.cpu_s:.1f} × in CPU",
    )


def _after_ten_requests(bench, history, lake, *, is_polled=False):
    first = read_manifest(Lake.at(lake).storage).n_rows("silver.requests")
    new = bench.made(f"requests-from-{first}", lambda folder: history.write(folder, first, 10))
    coldstart("import", new, "--lake", lake)
    if is_polled:
        land_workers_of(new, Lake.at(lake))
    return coldstart("build", "--lake", lake)


def _link(lake, copy):
    """Links will do for a copy, since a lake replaces files and never writes into them."""
    shutil.copytree(lake, copy, copy_function=os.link, ignore=shutil.ignore_patterns("locks"))


def _land_days(folder, days, shorter):
    if shorter:
        _link(shorter, folder)
    history = PollHistory(Lake.at(folder))
    history.land(days * POLLS_PER_DAY - history.n_polls)


def _typical(*arguments):
    coldstart(*arguments)
    return median(coldstart(*arguments) for _ in range(N_REPEATS))


def _files_in(folder):
    return (path for path in folder.rglob("*") if path.is_file())


def _contents(lake):
    manifest = read_manifest(Lake.at(lake).storage)
    if manifest.unreadable:
        raise RuntimeError(f"the build left files out: {manifest.unreadable[0]}")
    counts = {name: manifest.n_rows(f"silver.{name}") for name in ("boots", "requests")}
    return ", ".join(f"{n:,} {name}" for name, n in counts.items() if n)
