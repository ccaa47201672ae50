"""Secrets in text and in JSON, each of which may hold the other."""

import json
import re
import threading
from functools import lru_cache
from typing import Any

from bronze.redaction.multiline import MultilineSecrets
from bronze.redaction.names import REDACTED, is_harmless_value, is_secret_name, is_secret_variable
from bronze.redaction.patterns import ANSI, ANSI_CLUES, CLUES, own_keys, redact_plain
from bronze.redaction.private_keys import PrivateKeys
from bronze.searching import Search

_ANSI = re.compile(rf"(?<!\\)(?={ANSI}){ANSI}|(?=\x1b){ANSI}")
_ANY_ANSI = re.compile(ANSI)
_JSON_START = re.compile(r'^\s*["\[]|\{\s*"')
_ENVIRONMENT = re.compile(r"(?:^|\.)env(?:$|\.(?P<variable>.+))")
# Or threads that start together would each compile the search.
_compiling = threading.Lock()
_LONGEST_REMEMBERED = 80


def clues() -> tuple[str, ...]:
    """Every line with a secret matches one of these, once its colour codes are gone."""
    return (*CLUES, *(re.sub(r"([\\.+*?()|\[\]{}^$])", r"\\\1", key[:100]) for key in own_keys()))


@lru_cache(maxsize=4)
def _search(own: tuple[str, ...]) -> Search:
    return Search(clues(), once=ANSI_CLUES)


def find_clues(text: bytes) -> tuple[list[int], bool]:
    """The offsets at which clues end, and whether the text has colour codes, which may split one."""
    with _compiling:
        search = _search(tuple(own_keys()))
    return search.run(text)


def has_clue(text: str) -> bool:
    look = _has_clue_remembered if len(text) <= _LONGEST_REMEMBERED else _has_clue
    return look(text, tuple(own_keys()))


def _has_clue(text: str, own: tuple[str, ...]) -> bool:
    """`own` is there so that no answer is remembered past a change of the user's keys."""
    plain = _ANY_ANSI.sub("", text) if "[" in text else text
    return bool(find_clues(plain.encode(errors="replace"))[0])


# Each reply of the API repeats the names and most values of the last.
_has_clue_remembered = lru_cache(maxsize=4096)(_has_clue)


def redact_text(text: str) -> str:
    """Lines keep their numbers, and JSON stays valid."""
    if not has_clue(text):
        return text
    keys = MultilineSecrets()
    return "\n".join(redact_line(line, keys) for line in text.split("\n"))


def redact_line(line: str, keys: PrivateKeys) -> str:
    """A line that loses a secret also loses its colours, which could have split the secret."""
    if not (keys.is_open or has_clue(line)):
        return line
    plain = _ANSI.sub("", line)
    redacted = keys.redact(plain)
    redacted = _redact_json_line(redacted) or redact_plain(redacted)
    return line if redacted == plain else redacted


def _redact_json_line(line: str) -> str | None:
    """For a line that ends in JSON, or is one member of an indented object. Otherwise None."""
    if not (start := _JSON_START.search(line)):
        return None
    for at in dict.fromkeys((start.start() + len(start[0]) - len(start[0].lstrip()), line.find('{"'))):
        if at < 0:
            continue
        body = line[at:].rstrip(", \t\r")
        for is_member in (False, True) if body.startswith('"') else (False,):
            try:
                value = json.loads(f"{{{body}}}" if is_member else body)
                redacted = redact_json(value)
                before, after = json.dumps(value), json.dumps(redacted)
            except (ValueError, RecursionError):
                continue
            written = body if before == after else after[1:-1] if is_member else after
            return redact_plain(line[:at]) + written + line[at + len(body) :]
    return None


def redact_json(value: Any) -> Any:
    """A copy of parsed JSON without secrets, whether their shape or their name gives them away."""
    if isinstance(value, dict):
        return {_redact_key(key): _redact_member(value, key) for key in value}
    if isinstance(value, list | tuple):
        flags = [item if isinstance(item, str) and re.fullmatch(r"--[\w-]+", item) else "" for item in value]
        return [
            _under(flag, item) if flag and not str(item).startswith("--") else redact_json(item)
            for flag, item in zip(["", *flags], value, strict=False)
        ]
    return redact_text(value) if isinstance(value, str) else value


def _redact_key(key: Any) -> Any:
    return redact_text(key) if isinstance(key, str) else key


def _redact_member(parent: dict[Any, Any], key: Any) -> Any:
    name = str(key)
    # A release's diff and a list of variables give the name in one member and the value in another.
    if key in ("old", "new", "value"):
        name = str(parent.get("field") or parent.get("key") or parent.get("name") or key)
    elif key == "Value":
        name = str(parent.get("Key") or parent.get("Name") or key)
    if environment := _ENVIRONMENT.search(name):
        variable = environment["variable"]
        return _redact_variable(variable, parent[key]) if variable else _redact_environment(parent[key])
    return _under(name, parent[key])


def _under(name: str, value: Any) -> Any:
    return _conceal(name, value) if is_secret_name(name) else redact_json(value)


def _conceal(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {_redact_key(key): _conceal(name, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_conceal(name, item) for item in value]
    return redact_json(value) if is_harmless_value(name, str(value)) else REDACTED


def _redact_environment(environment: Any) -> Any:
    """A map, a list of pairs or of NAME=value, or any of them written as JSON in a string."""
    if isinstance(environment, list):
        return [_redact_environment(item) for item in environment]
    if isinstance(environment, dict):
        if "value" in environment and (name := environment.get("key") or environment.get("name")):
            return {**redact_json(environment), "value": _redact_variable(str(name), environment["value"])}
        return {_redact_key(name): _redact_variable(str(name), value) for name, value in environment.items()}
    if not isinstance(environment, str):
        return environment
    if assignment := re.fullmatch(r"(\w+)=(.*)", environment):
        return f"{redact_text(assignment[1])}={_redact_variable(assignment[1], assignment[2])}"
    try:
        parsed = json.loads(environment)
    except ValueError:
        return redact_text(environment)
    redacted = _redact_environment(parsed)
    return environment if redacted == parsed else json.dumps(redacted)


def _redact_variable(name: str, value: Any) -> Any:
    return REDACTED if isinstance(value, str) and is_secret_variable(name, value) else _under(name, value)
