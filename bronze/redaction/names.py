"""Which names announce a secret, and which values under such a name are harmless all the same."""

import re
from functools import lru_cache

REDACTED = "[REDACTED]"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD = re.compile(r"(?:password|passwd|passphrase|secret|credential)s?$")
# `PASSWORD_FILE` is about a secret, and is not one.
_ABOUT = _words(
    "file path dir name names url uri type length len size id ids count limit budget ttl expiry provider "
    "source header enabled required mode format prefix latency time s ms"
)
_QUALIFIERS = _words("value string prod production dev test staging read write old new b64 base64")
# A language model's tokens, and a listing's.
_BEFORE_HARMLESS_TOKEN = _words(
    "first per inter last next page continuation output input prompt bos eos eot pad unk sep cls mask stop "
    "start end special image video audio draft bonus new max num to"
)
_BEFORE_SECRET_KEY = _words(
    "api access secret private auth license encryption signing master account client session ssh admin app "
    "subscription service runpod openai hf aws wandb"
)
_SECRET_IN_ENVIRONMENT = _words(
    "key keys auth pass pwd pat dsn webhook salt private cookie session signature"
)
_PUBLIC_IN_ENVIRONMENT = _words("model revision commit sha digest hash version image tokenizer public id")

_PLACEHOLDER = re.compile(
    r"(?i)|none|null|nil|true|false|undefined|unset|empty|yes|no|on|off|[*.…x-]+|<[^<>]*>|\w{0,4}\[?redacted\]?"
    r"|\$\{?[A-Z_]+\}?|\{\{[^{}]*\}\}"
)
_NUMBER = re.compile(r"-?\d{1,7}(?:\.\d+)?(?:ms|s)?\.?")
_LONG_RUN = re.compile(r"[A-Za-z0-9+]{20,}")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    words = _split(name)
    while len(words) > 1 and (words[-1].isdigit() or words[-1] in _QUALIFIERS):
        words.pop()
    if not words or words[-1] in _ABOUT:
        return False
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if any(_PASSWORD.search(word) for word in words) or last in ("authorization", "cookie"):
        return True
    if last.endswith("token"):
        return before not in _BEFORE_HARMLESS_TOKEN
    if key := re.fullmatch(r"(.*)keys?", last):
        is_variable = name.isupper() and last == "key" and before not in ("", "public", "cache")
        return (key[1] or before) in _BEFORE_SECRET_KEY or is_variable
    return name.isupper() and bool(before) and last in ("pass", "pwd")


def is_harmless_value(name: str, value: str) -> bool:
    """A placeholder, or a count. Only a password is ever as short as a count."""
    if _PLACEHOLDER.fullmatch(value):
        return True
    return bool(_NUMBER.fullmatch(value)) and not re.search(r"(?i)pass|pwd|secret", name)


def is_secret_variable(name: str, value: str) -> bool:
    """People name their variables freely, so an environment is held to a stricter rule."""
    if is_harmless_value(name, value):
        return False
    words = _split(name)
    if is_secret_name(name):
        return True
    if _PUBLIC_IN_ENVIRONMENT.intersection(words) or _ABOUT.intersection(words[-1:]):
        return False
    if "token" in words or _SECRET_IN_ENVIRONMENT.intersection(words):
        return True
    is_one_word = not re.search(r"\s|^/|://", value)
    return is_one_word and any(map(looks_random, _LONG_RUN.findall(value.replace("-", "", 4))))


def looks_random(run: str) -> bool:
    return len(re.findall(r"[0-9][A-Za-z]|[a-z][A-Z]", run)) >= 5


def _split(name: str) -> list[str]:
    return [
        word.lower() for word in re.findall(r"(?i:b(?:ase)?64)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name[-100:])
    ]
