"""What an engine's own logger puts before a message: the process, the level and the clock."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from silver.logs.engines import LOGGERS
from silver.logs.envelopes import TAG, Line
from silver.logs.quotes import is_inline_code, is_quoted

LONGEST_MESSAGE = 32_000

_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_LEVEL = r"(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)"
_LEVELS = {"V": "DEBUG", "D": "DEBUG", "I": "INFO", "W": "WARNING", "E": "ERROR", "F": "CRITICAL"}
_GLOG = r"[IWEF](?:0[1-9]|1[0-2])[0-3][0-9] "
_CLOCKS = (
    rf"(?P<level>{_LEVEL}) (?P<yearless>\d\d-\d\d {_TIME})(?: \[?[^\s\]]+:\d+\])? ?"
    rf"|\[(?P<bracketed>\d{{4}}-\d\d-\d\d {_TIME})(?P<ranks>(?: [A-Z_]+\d+)*)\] ?"
    rf"|(?:time=|{_LEVEL} )?(?P<dated>\d{{4}}[-/]\d\d[-/]\d\d[T ]{_TIME}(?:Z|[+-]\d\d:\d\d)?) ?"
    r"|(?P<minutes>\d{1,6})\.(?P<elapsed>\d\d\.\d{3})\.\d{3} [DIWE] "
    # Google's logging, with its own clock or an ISO one, and NVIDIA's.
    rf"|(?:(?P<glog>{_GLOG}{_TIME})|[IWEF]) +\d+ [\w./-]+:\d+\] ?"
    rf"|\[(?P<american>\d\d/\d\d/\d{{4}}-{_TIME})\] (?:\[[\w-]{{2,20}}\] )?"
    r"(?:\[(?P<rank>RANK \d+)\] )?(?:\[(?P<letter>[VDIWE])\] )?"
)
_PREFIX = re.compile(rf"(?P<tags>(?:{TAG})*)(?:{_CLOCKS})?")
# Where another message begins inside a line: after a progress bar, or behind a prefix that is not known.
_SEAM = re.compile(
    rf"(?:{TAG})+|{_LEVEL} \d\d-\d\d {_TIME} |\[\d{{4}}-\d\d-\d\d {_TIME}(?: [A-Z_]+\d+)*\]"
    rf"|\b{_GLOG}{_TIME} +\d+ |\[\d\d/\d\d/\d{{4}}-{_TIME}\] "
    rf"|(?<=\])\d{{4}}-\d\d-\d\d {_TIME} - |\btime=\d{{4}}-"
    rf"|\d{{4}}-\d\d-\d\d {_TIME} {_LEVEL} root: |\d{{4}}-\d\d-\d\dT{_TIME}Z +[A-Z]+ (?=[a-z])"
)
_MAY_BE_A_CLOCK = re.compile(r":\d\d:\d\d")
_BREAKS = re.compile(r"[\r\n]+")
_REPEATED = re.compile(r" ?\[repeated \d+x across cluster\].*")


def _dated(python_clock: str) -> str:
    return (
        r"(?:^|[^-0-9])[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:|\[20[0-9-]{8} [0-9]{2}:"
        rf"|time=20|levelname|{'|'.join(LOGGERS)}|[0-9]{{3}}\.[0-9]{{3}} [DIWE] "
        rf"|^{python_clock},[0-9]{{3}} "
        rf"|{_GLOG}[0-9]{{2}}:|\[[0-9]{{2}}/[0-9]{{2}}/20[0-9]{{2}}-"
    )


# The lines that an engine's logger may have dated.
DATED = _dated("20[0-9-]{8} [0-9:]{8}")
# Those and a few more. With a year's first digits to go by, Hyperscan would stop at every stamp.
MAY_BE_DATED = _dated(".{10} .{8}")


class Message(NamedTuple):
    text: str
    # ISO 8601 as for stamps, or "+12.5" for seconds since the process began.
    clock: str | None
    process: str | None
    level: str | None


def messages_in(line: Line) -> Iterator[Message]:
    """A line holds several messages where bars redraw, or where two processes wrote at once."""
    pieces = _BREAKS.split(line.text) if "\r" in line.text or "\n" in line.text else (line.text,)
    # A logger that is given a bar writes its clock, and then the bar's carriage return.
    clock = None
    for piece in pieces:
        piece = piece[:LONGEST_MESSAGE]
        start = 0
        while start < len(piece):
            prefix = _PREFIX.match(piece, start)
            assert prefix
            body = prefix.end()
            may_have_seam = _MAY_BE_A_CLOCK.search(piece, body) or piece.find("pid=", body) >= 0
            seam = _SEAM.search(piece, max(body, start + 1)) if may_have_seam else None
            if seam and (
                (prefix["level"] and is_quoted(piece, body, seam.start()))
                or is_inline_code(piece, seam.start())
            ):
                # A prompt or a document that holds someone's log.
                seam = None
            start = seam.start() if seam else len(piece)
            message = _message(line, prefix, piece[body:start].rstrip())
            clock = message.clock if not message.text else clock
            yield message._replace(clock=clock) if clock and not message.clock else message


def _message(line: Line, prefix: re.Match[str], text: str) -> Message:
    tags, level, yearless, bracketed, ranks, dated, minutes, elapsed, glog, american, rank, letter = (
        prefix.groups()
    )
    clock: str | None
    if yearless:
        clock = f"--{yearless}".replace(" ", "T")
    elif written := bracketed or dated:
        clock = written.replace(" ", "T").replace("/", "-")
    elif glog:
        clock, level = f"--{glog[1:3]}-{glog[3:5]}T{glog[6:]}", _LEVELS[glog[0]]
    elif american:
        clock = f"{american[6:10]}-{american[:2]}-{american[3:5]}T{american[11:]}"
        level, ranks = _LEVELS.get(letter), rank and f" {rank}"
    else:
        clock = f"+{int(minutes) * 60 + float(elapsed):.3f}" if elapsed else line.clock
    # Of stacked tags, the last is the writer's.
    process = tags[tags.rfind("(") + 1 :].rstrip(") ")
    if ranks or line.process:
        process = f"{line.process or ''} {process}{ranks or ''}".strip()
    if "[repeated " in text:
        text = _REPEATED.sub("", text)
    return Message(text, clock, process or None, level or line.level)
