"""The account's balance and spend rate, read out of their replies."""

import math
from typing import NamedTuple

from bronze.runpod.errors import RunpodError
from bronze.runpod.transport import Json


class Limits(NamedTuple):
    # Of the whole account, Pods and storage too. 0 means that nothing is billing.
    spend_usd_per_hour: float
    spend_limit_usd_per_hour: float | None
    # The most that the endpoints' max workers may add up to.
    worker_quota: int | None


def balance_usd_in(reply: Json) -> float:
    if (balance := _number(reply, "balanceAmount")) is None:
        raise RunpodError("the balance reply has no number in balanceAmount: run `coldstart doctor`")
    return balance


def limits_in(reply: Json) -> Limits:
    # A missing rate must never read as "nothing is billing".
    if (rate := _number(reply.get("spendRate"), "current")) is None:
        raise RunpodError("the limits reply has no number in spendRate.current: run `coldstart doctor`")
    quota = _number(reply.get("serverlessWorkers"), "limit")
    return Limits(rate, _number(reply["spendRate"], "limit"), None if quota is None else int(quota))


def _number(parent: object, name: str) -> float | None:
    value = parent.get(name) if isinstance(parent, dict) else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) < math.inf else None
