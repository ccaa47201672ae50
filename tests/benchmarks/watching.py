"""The share of boots that the watcher and five-minute polls catch: `python -m tests.benchmarks.watching`."""

import tempfile

import click

from bronze.lake import Lake
from bronze.runpod.log_stream import LogWaits
from bronze.runpod.poller import poll
from bronze.runpod.watcher import watch
from pipelines.emulator import Emulator
from pipelines.emulator.images import DOWNLOADING_IMAGE
from pipelines.emulator.rules import Rules
from tests.bronze.runpod.emulated import boots_caught, management_calls, reader_for

WAITS = LogWaits(headers_s=0.3, quiet_s=0.05)


def by_watching(lake, emulator, duration_s):
    watch(lake, reader_for(emulator), duration_s=duration_s, waits=WAITS)


def by_polling(lake, emulator, duration_s):
    start = emulator.clock.now()
    while (elapsed_s := (emulator.clock.now() - start).total_seconds()) < duration_s:
        emulator.clock.sleep(-elapsed_s % 300)
        poll(lake, reader_for(emulator), waits=WAITS)
        emulator.clock.sleep(1)


@click.command()
@click.option("--endpoints", default=50)
@click.option("--jobs-per-hour", default=4.0, help="At each endpoint.")
@click.option("--hours", default=1.0)
@click.option("--image", default=DOWNLOADING_IMAGE)
def main(endpoints, jobs_per_hour, hours, image):
    for method in (by_watching, by_polling):
        with tempfile.TemporaryDirectory() as folder, Emulator(1, rules=Rules(worker_quota=999)) as emulator:
            for number in range(endpoints):
                emulator.add_traffic(emulator.add_endpoint(f"e{number}", image=image), per_hour=jobs_per_hour)
            lake, start = Lake.at(folder), emulator.clock.now().timestamp()
            method(lake, emulator, hours * 3600)
            end, calls = start + hours * 3600, management_calls(emulator)
            boots = [c for c in emulator.truth.containers if c.serving_at and c.serving_at < end - 10]
            n_begun, n_whole = boots_caught(lake, boots)
            click.echo(
                f"{method.__name__}: of {len(boots)} boots, {n_begun} in part or whole, {n_whole} whole; "
                f"{len(calls) / (calls[-1].at - start):.2f} calls/s, "
                f"{sum(call.status == 429 for call in calls)} refused"
            )


if __name__ == "__main__":
    main()
