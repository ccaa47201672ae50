"""Bills, which arrive late and then go on growing for a while."""

from collections import defaultdict
from datetime import timedelta

from pipelines.emulator.problem import Json, Problem
from pipelines.emulator.timeline import as_datetime, rfc3339
from pipelines.emulator.web.site import Incoming, Site, route

_LONGEST_S = {"hour": 3600, "day": 86_400, "week": 7 * 86_400, "month": 31 * 86_400, "year": 366 * 86_400}
_RUNS_EVERY_S = 300
_LATE_SHARE = 0.1
_PARTS = ("gpuAmount", "cpuAmount", "diskAmount", "feeAmount")


def _bucket_start(instant: float, size: str) -> float:
    if size in ("hour", "day"):
        return instant - instant % _LONGEST_S[size]
    day = as_datetime(instant - instant % 86_400)
    if size == "week":
        return (day - timedelta(days=day.weekday())).timestamp()
    return day.replace(month=day.month if size == "month" else 1, day=1).timestamp()


def _bucket_end(instant: float, size: str) -> float:
    return _bucket_start(_bucket_start(instant, size) + _LONGEST_S[size], size)


def _period(incoming: Incoming, size: str) -> tuple[float, float]:
    now = incoming.site.timeline.now
    start, end = incoming.instant("startTime"), incoming.instant("endTime")
    if (start is None) != (end is None) or (start is not None and "lastN" in incoming.query):
        raise Problem(400, "Send either lastN, or both startTime and endTime.")
    if "lastN" in incoming.query:
        start = _bucket_start(now, size)
        for _ in range(incoming.integer("lastN", 1, 1, 100_000) - 1):
            start = _bucket_start(max(start - 1, 0), size)
        return start, _bucket_end(now, size)
    if start is None or end is None:
        start, end = now - 30 * 86_400, now
    if end <= start:
        raise Problem(400, "endTime must be after startTime.")
    return _bucket_start(start, size), end if end == _bucket_start(end, size) else _bucket_end(end, size)


def _amounts(site: Site, start: float, end: float, size: str) -> dict[tuple[float, str], dict[str, float]]:
    last_run = site.timeline.now - site.timeline.now % _RUNS_EVERY_S
    shown_until = last_run - site.rules.billing_lag_s
    final_until = min(shown_until, last_run - site.rules.billing_final_after_s)
    amounts: dict[tuple[float, str], dict[str, float]] = defaultdict(lambda: dict.fromkeys(_PARTS, 0.0))
    for interval in site.world.truth.billed:
        since = max(start, interval.started_at)
        while interval.seconds(min(end, shown_until), since) > 0:
            until = _bucket_end(since, size)
            shown_s = interval.seconds(min(until, shown_until), since)
            final_s = interval.seconds(min(until, final_until), since)
            hours = (shown_s - _LATE_SHARE * (shown_s - final_s)) / 3600
            bucket = amounts[_bucket_start(since, size), interval.endpoint_id]
            has_gpu = site.account.endpoints[interval.endpoint_id].config["gpu"]
            bucket["gpuAmount" if has_gpu else "cpuAmount"] += hours * interval.compute_usd_per_hour
            bucket["diskAmount"] += hours * interval.disk_usd_per_hour
            since = until
    return amounts


def list_bills(incoming: Incoming) -> Json:
    size = incoming.choice("bucketSize", _LONGEST_S, "day")
    start, end = _period(incoming, size)
    wanted = incoming.query.get("serverlessId")
    records: list[Json] = [
        {
            "startTime": rfc3339(bucket),
            "endTime": rfc3339(_bucket_end(bucket, size)),
            "serverlessId": endpoint_id,
            "totalAmount": sum(parts.values()),
            **parts,
        }
        for (bucket, endpoint_id), parts in sorted(_amounts(incoming.site, start, end, size).items())
        if wanted in (None, endpoint_id)
    ]
    query = {"startTime": rfc3339(start), "endTime": rfc3339(end), "bucketSize": size, "serverlessId": wanted}
    return {
        "records": records,
        "metadata": {
            "query": query,
            "recordCount": len(records),
            "uniqueServerlessCount": len({record["serverlessId"] for record in records}),
            "totals": {name: sum(record[name] for record in records) for name in ("totalAmount", *_PARTS)},
        },
    }


ROUTES = [route("GET", "/api/v2/billing/serverless", list_bills)]
