"""Which names announce a secret, and which values under such a name are harmless all the same."""

import re
from functools import lru_cache

REDACTED = "[REDACTED]"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORD = re.compile(r"(?:password|passwd|passphrase|requirepass|secret|credential)s?$")
_MAY_HOLD_ANYTHING = re.compile(r"(?i)pass|pwd|(?<![a-z])pw$|secret")
# `PASSWORD_FILE` is about a secret, and is not one.
_ABOUT = _words(
    "file path dir name names url uri type length len size id ids count limit budget ttl expiry provider "
    "source header enabled required mode format prefix latency time s ms stdin sock ip host port method "
    "backend timeout algorithm"
)
_QUALIFIERS = _words("value string prod production dev test staging read write old new b64 base64 data")
# A language model's tokens, and a listing's.
_BEFORE_HARMLESS_TOKEN = _words(
    "first per inter last next page continuation output input prompt bos eos eot pad unk sep cls mask stop "
    "start end special image video audio draft bonus new max num to"
)
_BEFORE_SECRET_TOKENS = _words("api access auth bearer hf")
_BEFORE_SECRET_KEY = _words(
    "api access secret private auth license encryption signing master account client session ssh admin app "
    "subscription service runpod openai hf aws wandb anthropic civitai"
)
# A model has passes too, so in small letters a `pass` must be somebody's.
_BEFORE_SECRET_PASS = _words(
    "db database user admin root auth proxy smtp mail ftp ssh redis mysql pg postgres"
)
_BEFORE_SWITCH = _words("no use enable disable require skip")
_SECRET_AS_LAST_WORD = _words(
    "authorization cookie auth basicauth masterauth pwd pw pat creds webhook webhooks dockerconfigjson"
)
_SECRET_IN_VARIABLE = _words(
    "key keys token auth pass pwd pat dsn webhook webhooks salt private cookie cookies session signature"
)
_PUBLIC_IN_VARIABLE = _words("model revision commit sha digest hash version image tokenizer public id")
# Alone, these are as often a word of a sentence as a name.
_EVERYDAY = _words("auth pass pwd pw pat webhook webhooks key keys salt private session signature")

_PLACEHOLDER = re.compile(
    r"(?i)|none|null|nil|true|false|undefined|unset|empty|yes|no|on|off|[*.…x-]+|<[^<>]*>|\w{0,4}\[?redacted\]?"
    r"|(?:en|dis)abled|required|optional|not set|\$\{?[A-Z_]+\}?|\$?\{\{[^{}]*\}\}|[{\[(|>]|\{\}|\[\]"
)
_AUTH_SCHEME = re.compile(r"(?i)basic|bearer|digest|token|oauth2?|jwt|oidc|ok|failed")
_NUMBER = re.compile(r"-?\d{1,7}(?:\.\d+)?(?:ms|s)?\.?")
_LONG_RUN = re.compile(r"[A-Za-z0-9+]{20,}")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """The one rule for logs, replies and columns. A name in capitals is a variable, and more words count."""
    words = _split(name)
    while len(words) > 1 and (words[-1].isdigit() or words[-1] in _QUALIFIERS):
        words.pop()
    if not words:
        return False
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if last in ("url", "uri", "header") and before in ("auth", "authorization", "webhook"):
        # A webhook's address is its secret. An address to log in at is none.
        return (before == "webhook") != (last == "header")
    if last == "headers" and "otlp" in words:
        # OpenTelemetry's exporters take their key in a header that each vendor names.
        return True
    if last in _ABOUT or (last == "auth" and before in _BEFORE_SWITCH):
        return False
    if last in _SECRET_AS_LAST_WORD or any(_PASSWORD.search(word) for word in words):
        return True
    if last.endswith("token"):
        return before not in _BEFORE_HARMLESS_TOKEN
    if (key := re.fullmatch(r"(.*)keys?", last)) and (key[1] or before) in _BEFORE_SECRET_KEY:
        return True
    if last == "tokens" and before in _BEFORE_SECRET_TOKENS:
        return True
    if last.endswith("pass") and (last.removesuffix("pass") or before) in ("", *_BEFORE_SECRET_PASS):
        return True
    return name.isupper() and _is_secret_in_capitals(words)


def _is_secret_in_capitals(words: list[str]) -> bool:
    if words[-1] in ("key", "pass", "salt"):
        return not {"public", "cache"}.intersection(words[-2:])
    telling = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if word in _SECRET_IN_VARIABLE and not (word == "token" and before in _BEFORE_HARMLESS_TOKEN)
    ]
    return "webhook" in telling or (bool(telling) and not _PUBLIC_IN_VARIABLE.intersection(words))


def is_password_name(name: str) -> bool:
    """People choose these secrets, so they may be short, or hold spaces and punctuation."""
    return bool(_MAY_HOLD_ANYTHING.search(name))


def is_everyday_word(name: str) -> bool:
    return name.lower() in _EVERYDAY


def is_harmless_value(name: str, value: str) -> bool:
    """A placeholder, a count, a way to log in, or the working directory."""
    if _PLACEHOLDER.fullmatch(value):
        return True
    if _NUMBER.fullmatch(value):
        return not is_password_name(name) or name.lower() == "pass"
    if name.lower() == "pwd":
        return value.startswith("/")
    return name.lower().endswith("auth") and bool(_AUTH_SCHEME.fullmatch(value))


def is_secret_variable(name: str, value: str) -> bool:
    """In an environment every name is a variable's, and a value that looks random needs no telling name."""
    if is_harmless_value(name, value):
        return False
    words = _split(name)
    if is_secret_name("_".join(words).upper()):
        return True
    if _PUBLIC_IN_VARIABLE.intersection(words) or _ABOUT.intersection(words[-1:]):
        return False
    is_one_word = not re.search(r"\s|^/|://", value)
    return is_one_word and any(map(looks_random, _LONG_RUN.findall(value.replace("-", "", 4))))


def looks_random(run: str) -> bool:
    return len(re.findall(r"[0-9][A-Za-z]|[a-z][A-Z]", run)) >= 5


def _split(name: str) -> list[str]:
    return [
        word.lower() for word in re.findall(r"(?i:b(?:ase)?64)|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name[-100:])
    ]
