"""The limits and formats of options, which the command line and the Python interface share."""

import re

from bronze.errors import MisuseError

LOG_YEARS = (1971, 2999)
IMPORT_YEARS = (2000, 2099)
MOST_PERCENT = MOST_USD = 1_000_000
MOST_SECONDS = 10_000_000
MOST_DAYS = 36_500
MOST_WORKERS = 1000
MOST_CONCURRENCY = 10_000

SECONDS_IN = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
SECONDS_IN |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86_400, "day": 86_400}


def rate_per_second(text: str) -> float:
    rate = re.fullmatch(r"\s*(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9})\s*/\s*([a-z]+)\s*", text.lower())
    if not rate or rate[2] not in SECONDS_IN or not float(rate[1]):
        raise MisuseError(f"'{text}' is not a rate: write 2/s, 5/min, 30/h or 200/day.")
    return float(rate[1]) / SECONDS_IN[rate[2]]
