"""The figures in docs/whatif.md and docs/compare.md.

python -m tests.benchmarks.whatif [speed] [table] [emulator] [watched] [ranges] [compare]
"""

import json
import math
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from bronze.lake import Lake
from bronze.runpod.reader import Reader
from bronze.runpod.watcher import watch
from gold.comparison.verdicts import compare
from gold.regressions import REGRESSIONS
from gold.whatif import match
from gold.whatif.evaluation import Scenario, evaluate, figures
from gold.whatif.policies import Policy
from gold.whatif.table import WHATIF_POLICIES
from gold.whatif.timings import Timings
from pipelines.campaign.rehearsal import emulated_account
from pipelines.emulator import DOWNLOADING_IMAGE, LEAN_IMAGE, Emulator
from pipelines.lake.catalog import tables
from tests.gold.comparison import simulated
from tests.gold.whatif.emulated import Setup, bursts, office_hours, steady, whatif_options, write_client_log

MILLION = 1_000_000


def coldstart(folder, *args):
    command = [sys.executable, "-m", "pipelines", "--lake", folder / "lake", *args]
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def fit(folder, setup, **options):
    """A lake of three days of steady traffic, at a 5 s idle timeout and one worker."""
    folder.mkdir()
    write_client_log(folder / "log.csv", setup.run(steady(8, 3, seed=1), seed=1), setup, **options)
    coldstart(folder, "import", folder / "log.csv")
    coldstart(folder, "build")


def speed(folder):
    """The whole command, reading the file included."""
    fit(folder / "fitted", Setup(flashboot=True))
    given = ["--boot-seconds", 100, "--exec-seconds", 1, "--usd-per-hour", 3.6]
    ten = ["--idle-timeout", "5,30,60,300,900", "--max-workers", "3,10", "--min-workers", 0, "--json"]
    for name, per_hour in {"2 a second": 7200, "1 a minute": 60, "2 an hour": 2}.items():
        seconds = steady(per_hour, MILLION / per_hour / 24, seed=0) + 1e9
        pl.select(timestamp=pl.Series(seconds * 1e6).cast(pl.Datetime("us", "UTC"))).write_csv(
            folder / "at.csv"
        )
        for source, options in {"given times": given, "measured times": []}.items():
            began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            rows = json.loads(
                coldstart(folder / "fitted", "whatif", "--arrivals", folder / "at.csv", *ten, *options)
            )
            cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
            print(
                f"{rows[0]['n_requests']:,} arrivals, {name}, {source}, {len(rows)} policies: "
                f"{time.perf_counter() - began:.1f} s ({cpu_s:.1f} s of CPU)"
            )


def table(folder):
    """The two gold steps on a million requests, one in fifty a boot."""
    # Every replay passes for a match, so that every endpoint is searched.
    match.TOLERANCE = math.inf
    for n_endpoints, gap_s, job_s in ((5, 30, 1), (40, 5, 1), (1, 2, 30)):
        print(f"{n_endpoints} endpoints, a request every {gap_s} s in all, jobs of {job_s} s")
        inputs = _million_requests(folder, n_endpoints, gap_s, job_s)
        for declared in (WHATIF_POLICIES, REGRESSIONS):
            began, used = time.perf_counter(), time.process_time()
            n_rows = declared.step.compute(inputs)[declared.name].height
            took = f"{time.perf_counter() - began:.1f} s ({time.process_time() - used:.1f} s of CPU)"
            print(f"  {declared.name}: {n_rows} rows in {took}", flush=True)


def _million_requests(folder, n_endpoints, gap_s, job_s):
    random = np.random.default_rng(0)
    frames = {name: tables()[name].frame() for t in (WHATIF_POLICIES, REGRESSIONS) for name in t.inputs}
    frames["silver.thresholds"] = pl.DataFrame({"cold_s": 5.0, "warm_s": 0.3, "idle_timeout_s": 5.0})
    is_boot = random.random(MILLION) < 0.02
    known = pl.DataFrame(
        {
            "request_id": pl.Series(np.arange(MILLION)).cast(pl.String),
            "submitted_at": pl.Series(1.8e15 + random.exponential(gap_s * 1e6, MILLION).cumsum()).cast(
                pl.Datetime("us", "UTC")
            ),
            "endpoint_id": pl.Series(random.integers(n_endpoints, size=MILLION)).cast(pl.String),
            "release_version": np.arange(MILLION) // 50_000,
            "start_kind": np.where(is_boot, "boot", "warm"),
            "is_completed_boot": is_boot,
            "delay_s": np.where(is_boot, random.lognormal(4.5, 0.5, MILLION), 0.1),
            "execution_s": job_s * random.lognormal(0, 0.5, MILLION),
        }
    ).with_columns(usd_per_hour=1.1, provider=pl.lit("runpod"), outcome=pl.lit("completed"), is_probe=False)
    pl.concat([frames["silver.requests"], known], how="diagonal").write_parquet(folder / "requests.parquet")
    span = {"covered_from": known["submitted_at"][0], "covered_to": known["submitted_at"][-1]}
    summary = {"provider": "runpod", "period": "all", "evidence": "requests", "is_partial": False}
    frames["gold.endpoint_summary"] = tables()["gold.endpoint_summary"].frame(
        [{"endpoint_id": str(n), "wait_p95_s": 1.0, **summary, **span} for n in range(n_endpoints)]
    )
    inputs = {name: frame.lazy() for name, frame in frames.items()}
    return inputs | {"silver.requests": pl.scan_parquet(folder / "requests.parquet")}


def emulator(folder):
    """Errors of the predicted bill and boot count, on traffic and settings that the lake has not seen."""
    patterns = {
        "steady 2/h": (steady(2, 14, 12), 5, 1),
        "steady 40/h, idle 60 s": (steady(40, 3, 13), 60, 1),
        "steady 40/h, max 3": (steady(40, 3, 14), 5, 3),
        "bursts of 20, idle 30 s, max 3": (bursts(1, 20, 7, 15), 30, 3),
        "office hours 120/h, idle 120 s, max 2": (office_hours(120, 5, 17), 120, 2),
        "steady 600/h, max 3": (steady(600, 0.5, 18), 5, 3),
    }
    fits = [(Setup(image, on), True) for image in (LEAN_IMAGE, DOWNLOADING_IMAGE) for on in (False, True)]
    for number, (fitted, has_placement) in enumerate([*fits, (Setup(), False)]):
        lake = folder / str(number)
        fit(lake, fitted, has_placement=has_placement)
        print(f"{fitted.image}, FlashBoot {fitted.flashboot}, container starts known {has_placement}")
        for name, (arrivals_s, idle_timeout_s, max_workers) in patterns.items():
            setup = replace(fitted, idle_timeout_s=idle_timeout_s, max_workers=max_workers)
            truth = setup.run(arrivals_s, seed=3)
            [row] = json.loads(coldstart(lake, "whatif", *whatif_options(lake / "at.csv", arrivals_s, setup)))
            bill, boots = row["cost_usd"] / truth.bill_usd() - 1, row["n_boots"] / truth.n_boots() - 1
            print(f"  {name:40} bill {bill:+6.1%}  boots {boots:+6.1%} (of {truth.n_boots()})", flush=True)


def watched(folder):
    """Today's policy, replayed from one poll's hourly metrics, against the emulator's truth."""
    cases = {
        "steady 10/h": (steady(10, 3, 1), False),
        "steady 10/h, FlashBoot": (steady(10, 3, 1), True),
        "bursts of 20": (bursts(1, 20, 3, 2), False),
    }
    lake, truths = Lake.at(folder / "lake"), {}
    with Emulator(seed=1) as emulated, emulated_account(emulated) as account:
        for name, (arrivals_s, flashboot) in cases.items():
            settings = {"flashboot": flashboot, "idle_timeout_s": 30, "max_workers": 2}
            truths[name] = emulated.add_endpoint(name, image=LEAN_IMAGE, gpu="NVIDIA A40", **settings)
            emulated.add_traffic(truths[name], at_s=arrivals_s.tolist())
        emulated.clock.sleep(3.3 * 86_400)
        watch(lake, Reader(account.transport), waits=account.log_waits, duration_s=60)
    coldstart(folder, "build")
    for name, endpoint_id in truths.items():
        rows = json.loads(coldstart(folder, "whatif", "--endpoint", endpoint_id, "--json"))
        [row] = (row for row in rows if row["is_current"])
        jobs = [job for job in emulated.truth.jobs if job.endpoint_id == endpoint_id]
        p95_s = np.quantile([job.picked_up_at - job.submitted_at for job in jobs], 0.95)
        bill = row["cost_usd"] / emulated.truth.bill_usd(endpoint_id) - 1
        print(
            f"{name}: bill {bill:+.0%}, p95 {row['wait_p95_s']:.0f} s of {p95_s:.0f}. {row['replay_check']}"
        )


def ranges(folder):
    """How often the range from n boots holds the figure from all of them."""
    random, policy = np.random.default_rng(0), [Policy(5)]

    def scenario(n):
        timings = Timings(
            simulated.long_tailed(random, n)["placement"], random.lognormal(4.5, 0.3, n), np.ones(1)
        )
        return Scenario(steady(4, 20, seed=0), timings, 1.0, n, min_replayed=1)

    [true] = figures(replace(scenario(100_000), min_replayed=100_000), policy)
    for n in (5, 10, 30, 100):
        rows = [evaluate(replace(scenario(n), seed=seed), policy)[0] for seed in range(200)]
        cost = np.mean(
            [
                r["cost_per_month_low_usd"] <= true["cost_per_month_usd"] <= r["cost_per_month_high_usd"]
                for r in rows
            ]
        )
        wait = np.mean([r["wait_p95_low_s"] <= true["wait_p95_s"] <= r["wait_p95_high_s"] for r in rows])
        print(f"{n} boots: cost {cost:.0%}, p95 wait {wait:.0%}")


def comparison(folder):
    share = partial(simulated.share_of_trials, 4000)
    boots, tailed = simulated.boots, simulated.long_tailed
    for n in (5, 10, 30, 100):
        makers = {"long tails": tailed, "boots": boots, "whole seconds": partial(boots, digits=0)}
        for name, make in makers.items():
            make = partial(make, n=n)
            print(f"false alarms, {name}, n = {n}: {share(make, make, simulated.calls_any_change):.1%}")
    cases = {
        "compile among 8 phases": ("compile", {}),
        "weights_load among 8": ("weights_load", {}),
        "api_server (3 % of the boot) among 8": ("api_server", {}),
        "graph_capture among 8, whole seconds": ("graph_capture", {"digits": 0}),
        "one of 9 equal phases": ("0", {"phases": dict.fromkeys("012345678", 15)}),
    }
    for name, (phase, options) in cases.items():
        a, b = partial(boots, n=10, **options), partial(boots, n=10, slower=phase, **options)
        print(f"power, {name}: {share(a, b, lambda verdicts, p=phase: verdicts[p] == 'slower'):.1%}")
    alone = (lambda r, s=slower: {"compile": boots(r, 10, s)["compile"]} for slower in (None, "compile"))
    print(f"power, with --phase: {share(*alone, lambda verdicts: verdicts['compile'] == 'slower'):.1%}")
    for factor in (1.3, 2):
        for n in (10, 30, 100, 300):
            a, b = partial(tailed, n=n), partial(tailed, n=n, factor=factor)
            power = simulated.share_of_trials(500, a, b, lambda verdicts: verdicts["overall"] == "slower")
            print(f"power overall, long tails times {factor}, n = {n}: {power:.0%}")
    random = np.random.default_rng(0)
    asked = [compare(tailed(random, 30), tailed(random, 30, 1.3))[0]["n_more_needed"] for _ in range(500)]
    quartiles = np.quantile([*filter(None, asked)], [0.25, 0.5, 0.75])
    print(f"more asked for at n = 30, times 1.3, quartiles: {quartiles}")


def main():
    parts = {
        "speed": speed,
        "table": table,
        "emulator": emulator,
        "watched": watched,
        "ranges": ranges,
        "compare": comparison,
    }
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
