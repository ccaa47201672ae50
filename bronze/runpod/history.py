"""The routes that change slowly: when each is worth a call, and over what window."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from bronze.runpod.capture import Capture
from bronze.runpod.errors import RunpodError
from bronze.runpod.reader import METRICS

HOUR = timedelta(hours=1)
FIRST_LOOK_BACK = timedelta(days=30)
# Runpod keeps metrics for 90 days.
LONGEST_LOOK_BACK = timedelta(days=89)
METRICS_LAG = timedelta(minutes=5)
# Bills have been seen to lag by two hours, and nothing says when they are final.
BILLING_LAG = timedelta(hours=4)
BILLING_REVIEW_EVERY = timedelta(days=1)
BILLING_REVIEW_LAG = timedelta(days=2)
CATALOG_EVERY = HOUR
LIMITS_EVERY = 6 * HOUR
UNVERSIONED_RELEASES_EVERY = HOUR


def read_catalog(capture: Capture) -> None:
    if _is_due(capture, "catalog", CATALOG_EVERY) and capture.read("catalog", None, capture.reader.catalog):
        capture.cursors.put("catalog", capture.clock.now())


def read_limits(capture: Capture) -> None:
    """For the quota of workers. A key for watching need not have this grant, so a refusal is no failure."""
    if _is_due(capture, "limits", LIMITS_EVERY) and not capture.is_down(capture.reader.transport.api):
        capture.cursors.put("limits", capture.clock.now())
        with suppress(RunpodError):
            capture.keep("limits", None, capture.reader.limits())


def read_releases(capture: Capture, endpoint_id: str, version: int | None) -> bool:
    """Only when the endpoint's version has moved. Says whether it had."""
    name = f"releases/{endpoint_id}"
    if version is None:
        is_due = _is_due(capture, name, UNVERSIONED_RELEASES_EVERY)
    else:
        is_due = capture.cursors.get(name).get("version") != version
    if is_due and capture.read("releases", endpoint_id, partial(capture.reader.releases, endpoint_id)):
        capture.cursors.put(name, capture.clock.now(), version=version)
    return is_due


def metrics_tried_at(capture: Capture, endpoint_id: str) -> datetime | None:
    return capture.cursors.read_at(f"metrics/{endpoint_id}")


def read_metrics(capture: Capture, endpoint_id: str) -> None:
    now = capture.clock.now()
    for metric in METRICS:
        route = f"metrics/{metric}"
        start, end = _window(capture, name := f"metrics/{endpoint_id}/{metric}", METRICS_LAG)
        if capture.read(route, endpoint_id, partial(capture.reader.metrics, endpoint_id, metric, start, end)):
            capture.cursors.put(name, now)
    # Failed or not, so that one endpoint's 403 does not take every turn.
    capture.cursors.put(f"metrics/{endpoint_id}", now)


def read_billing(capture: Capture, endpoint_id: str | None = None) -> None:
    """Every bucket that may have moved since the last read, and once a day those of the days before."""
    now, name = capture.clock.now(), f"billing/{endpoint_id or ''}"
    review = f"billing-review/{endpoint_id or ''}"
    is_review = _is_due(capture, review, BILLING_REVIEW_EVERY)
    start, end = _window(capture, name, BILLING_REVIEW_LAG if is_review else BILLING_LAG)
    if capture.read("billing", endpoint_id, partial(capture.reader.billing, start, end, endpoint_id)):
        capture.cursors.put(name, now)
        if is_review:
            capture.cursors.put(review, now)


def _is_due(capture: Capture, name: str, every: timedelta) -> bool:
    read_at = capture.cursors.read_at(name)
    # Either way, since an emulator that is started again goes back in time.
    return read_at is None or abs(capture.clock.now() - read_at) >= every


def _window(capture: Capture, name: str, lag: timedelta) -> tuple[datetime, datetime]:
    """Whole hours, so that no reading covers only part of a closed bucket."""
    now, read_at = capture.clock.now(), capture.cursors.read_at(name)
    start = max(min(read_at, now) - lag, now - LONGEST_LOOK_BACK) if read_at else now - FIRST_LOOK_BACK
    return _hour_of(start), _hour_of(now) + HOUR


def _hour_of(instant: datetime) -> datetime:
    return instant.replace(minute=0, second=0, microsecond=0)
