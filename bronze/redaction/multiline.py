"""Redacts secrets whose name is on the line before, as in YAML and indented JSON."""

import re

from bronze.redaction.names import REDACTED, is_harmless_value, is_secret_name
from bronze.redaction.private_keys import PrivateKeys
from bronze.redaction.values import QUOTE, bare_value, quoted_values

# The line may stand in a log's JSON envelope.
_END = r"""(?=\s*$|(?:\\n)?"[,}])"""
_NAME = r"(?P<name>[\w.-]{3,80}+)"
_ITEM = r"""(?:^|  |")- (?!\\?["']?-)"""
# What ends the line that names the secret, and what stands before its value on the next.
_FORMS = [
    (re.compile(naming + _END), re.compile(lead))
    for naming, lead in (
        (rf"\b(?i:name|key){QUOTE}?: {QUOTE}?{_NAME}{QUOTE}?,?", rf"\b(?i:value){QUOTE}?: "),
        (rf"(?:- {QUOTE}?|  {QUOTE})(?=--){_NAME}{QUOTE}?,?", rf"{_ITEM}|  (?={QUOTE}[^-])"),
        (rf"(?<![\w.-]){_NAME}(?<=(?i:keys|kens)){QUOTE}?:(?P<list> \[|)", rf"{_ITEM}|  (?={QUOTE}[^:]*$)"),
    )
]


class MultilineSecrets(PrivateKeys):
    """Follows a text line by line, for these secrets and for private keys."""

    def __init__(self) -> None:
        super().__init__()
        self._awaited: tuple[re.Match[str], re.Pattern[str]] | None = None

    @property
    def is_open(self) -> bool:
        return super().is_open or self._awaited is not None

    def redact(self, line: str) -> str:
        line = super().redact(line)
        awaited, self._awaited = self._awaited, _naming(line)
        if not awaited or not (lead := awaited[1].search(line)):
            return line
        name = awaited[0]["name"]
        if "list" in awaited[0].groupdict():
            self._awaited = awaited
        for start, end in reversed(quoted_values(line, lead.end()) or bare_value(line, lead.end(), name)):
            if not is_harmless_value(name, line[start:end]):
                line = line[:start] + REDACTED + line[end:]
        return line


def _naming(line: str) -> tuple[re.Match[str], re.Pattern[str]] | None:
    # Such a line is short, whatever its envelope.
    for naming, lead in _FORMS if len(line) < 500 else ():
        if (found := naming.search(line)) and is_secret_name(found["name"]):
            return found, lead
    return None
