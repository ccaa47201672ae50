"""Private keys, whose lines may each stand in a log's envelope."""

import re

from bronze.redaction.names import REDACTED

# More lines than the largest RSA key has. A key that was cut short ends here.
MAX_KEY_LINES = 250

_MARKER = r"-----(?:BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_WHOLE_KEY = re.compile(rf"({_MARKER})[A-Za-z0-9+/= \\]{{16,}}+(?=-----END)")
# An escape is passed over whole, or its letter would be taken for part of the key.
_BODY = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|(?P<run>[A-Za-z0-9+/]++(?P<padding>={1,2}(?![\w=]))?)")


class PrivateKeys:
    """Follows a text line by line."""

    def __init__(self) -> None:
        self.n_lines_left = 0
        self.column: int | None = None

    @property
    def is_open(self) -> bool:
        return self.n_lines_left > 0

    def redact(self, line: str) -> str:
        n_markers = len(re.findall(_MARKER, line)) if "PRIVATE KEY" in line else 0
        if not (n_markers or self.is_open):
            return line
        # Either marker opens a key, since some exports put the newest line first.
        if n_markers % 2:
            self.n_lines_left = 0 if self.is_open else MAX_KEY_LINES
            self.column = None
        elif self.is_open:
            self.n_lines_left -= 1
        return _BODY.sub(self._redact_run, _WHOLE_KEY.sub(rf"\1{REDACTED}", line))

    def _redact_run(self, match: re.Match[str]) -> str:
        run = match["run"]
        if not run or run.isdigit():
            return match[0]
        if len(run) >= 24:
            self.column = match.start()
            return REDACTED
        is_last_line = len(run) % 4 == 0 and (match["padding"] or match.start() == self.column)
        is_at_end = match.string[match.end() : match.end() + 1] in ("", '"', "\\", "\r")
        return REDACTED if is_last_line and is_at_end else run
