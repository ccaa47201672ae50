"""Text and keywords as people write them."""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping

_NOTHING = {"", "-", "–", "—", "na", "n/a", "nan", "null", "none", "nil", "nat", "<na>", "\\n"}
LABEL_NAME = re.compile(r"[a-z][a-z0-9_]{0,62}")
_NOISE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff]")


def is_nothing(text: str) -> bool:
    return text.lower() in _NOTHING


def tidy(text: str) -> str:
    """Without colours, odd spaces, or the apostrophe that keeps a spreadsheet from running a cell."""
    if text.isascii() and text.isprintable() and not text.startswith("'"):
        return text.strip()
    text = unicodedata.normalize("NFC", re.sub(r"[\xa0\u202f\t\n]", " ", _NOISE.sub("", text)))
    return re.sub(r"^'(?=\s*[=+@-])", "", text).strip()


def narrow(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def keyword(text: str) -> str:
    return narrow(text).lower().rstrip(". ")


def one_of(spellings: Mapping[str, str]) -> Callable[[str], str]:
    """From each value, to its other spellings with spaces between them."""
    values = {word: value for value, words in spellings.items() for word in (value, *words.split())}

    def parse(text: str) -> str:
        word = re.sub(r"[ -]+", "_", keyword(text))
        if word not in values:
            raise ValueError(f"is not {' or '.join(spellings)}")
        return values[word]

    return parse


_STATUS = one_of(
    {
        "COMPLETED": "completed complete ok success succeeded successful done 200 200_ok true",
        "FAILED": "fail failure error false",
        "CANCELLED": "canceled",
        "TIMED_OUT": "timeout timedout",
        "IN_QUEUE": "queued",
    }
)


def status(text: str) -> str:
    text = re.sub(r"^(?:http ?)?(\d{3})(?:[.,]0+)?$", r"\1", keyword(text))
    try:
        return _STATUS(text)
    except ValueError:
        return re.sub(r"[ -]+", "_", text).upper()


def _labels(text: str) -> str:
    try:
        labels = json.loads(text)
        if all(LABEL_NAME.fullmatch(name) and isinstance(value, str) for name, value in labels.items()):
            return json.dumps(labels, ensure_ascii=False).encode(errors="replace").decode()
    except (ValueError, AttributeError, RecursionError):
        pass
    raise ValueError('is not a JSON object of labels, such as {"customer": "acme"}')


_FLAG = one_of({"true": "t yes y 1 1.0 wahr vrai", "false": "f no n 0 0.0 falsch faux"})


def flag(text: str) -> bool:
    return _FLAG(text) == "true"


# The columns whose text is a keyword, wherever they appear.
KEYWORDS: dict[str, Callable[[str], str]] = {
    "status": status,
    "flashboot": one_of(
        {
            "on": "true yes y 1 1.0 enabled flashboot priority_flashboot",
            "off": "false no n 0 0.0 disabled",
        }
    ),
    "intent": one_of({"cold": "cold_start coldstart true", "warm": "warm_start hot false"}),
    "cold_method": one_of({"forced": "", "idled": "idle"}),
    "endpoint_type": one_of({"queue": "", "load_balancer": "lb loadbalancer"}),
    "price_unit": one_of({"per_gpu_hour": "per_hour", "per_m_tokens": "per_million_tokens"}),
    "provider": keyword,
    "engine": keyword,
    "weights": keyword,
    "host_state": keyword,
    "backend": keyword,
    "kept_labels": _labels,
}
