"""Months of production traffic: two made-up weeks of three endpoints, again and again at later times."""

import json
import random
from datetime import timedelta

import polars as pl

from bronze.observation import Kind
from tests.traffic import ENDPOINTS, WEEK_S, requests_of

# About 3,000 requests a day, so a million take eleven months.
TIMES_AS_BUSY = 10


class RequestHistory:
    def __init__(self):
        dice = random.Random(1)
        rows = [row for name in ENDPOINTS for row in requests_of(name, dice, TIMES_AS_BUSY)]
        self._weeks = pl.DataFrame(rows).drop("is_boot", "ends", "idle_s").sort("submitted_at")

    def write(self, folder, first, n_requests):
        """A file for each fortnight."""
        folder.mkdir(parents=True)
        while n_requests:
            turn, place = divmod(first, self._weeks.height)
            rows = self._weeks.slice(place, n_requests).with_columns(
                pl.col("job_id", "worker_id") + f"-{turn}",
                pl.col("submitted_at") + timedelta(seconds=2 * WEEK_S * turn),
                is_simulated=True,
            )
            rows.write_csv(folder / f"requests-{first:09d}.csv")
            first, n_requests = first + rows.height, n_requests - rows.height


def land_workers_of(folder, lake):
    """A poll that lists the workers of the folder's requests, as a watcher beside a collector lands it."""
    rows = pl.read_csv(folder / "*.csv", try_parse_dates=True).drop_nulls("worker_id")
    now = rows["submitted_at"].max()
    replies = (
        {"observed_at": now.isoformat(), "sequence": 0, "endpoint_id": endpoint_id, "route": "workers"}
        | {"body": {"workers": [{"id": id_, "gpuTypeId": "NVIDIA L4"} for id_ in ids]}}
        for endpoint_id, ids in rows.group_by("endpoint_id").agg(pl.col("worker_id").unique()).iter_rows()
    )
    text = "".join(f"{json.dumps(reply)}\n" for reply in replies)
    poll = lake.store(Kind.RUNPOD_POLL, text.encode(), origin="poll", observed_at=now)
    lake.commit([poll], is_simulated=True)
