"""Pasted text: removes the Markdown and HTML that an issue, a chat or a mail puts around a log's lines."""

import html
import re
from textwrap import dedent

# Anything longer was saved by a program, and is not searched for markup.
LONGEST_PASTE_BYTES = 128 << 10

_DATED = r"\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:|[IWEF]\d{4} \d\d:|\[\d\d/\d\d/\d{4}-"
# Each is applied in turn where its cue is there, and none adds or removes a line.
_MARKUP = tuple(
    (cue, re.compile(pattern, re.MULTILINE), kept)
    for cue, pattern, kept in (
        # Quote marks. Python's `>>> ` prompt goes too, and is no loss.
        (">", r"^ {0,3}(?:>[ \t]?)+", ""),
        ("<", r"</?(?:pre|code|b|strong|p|details|blockquote)>|<br ?/?>(?=\r?$)", ""),
        # Bold, and not a masked secret or `**kwargs`.
        ("**", r"(?<![*/-])\*\*(?![\s*/,)])([^*\n]{1,2000})(?<![\s(/-])\*\*(?!\*)", r"\1"),
        # A fence with text on its line, and a line that is one span of code.
        ("```", r"^```(?=.*[ :].*\S)|(?<=\S)```(?=\r?$)", ""),
        ("`", r"^`([^`\n]+)`(?= *\r?$)", r"\1"),
        # A bullet or an indent before a line's stamp.
        ("", rf"^(?:[ \t]{{0,8}}(?:[-*•]|\d{{1,4}}\.) |[ \t]{{1,8}})(?={_DATED})", ""),
    )
)
_ESCAPED = re.compile(r"(?<!\\)\\([_\[\]*#=|<>.-])")
_ENTITY = re.compile(r"&(?:gt|lt|quot|amp|nbsp|#39|#x27);")


def without_markup(chunk: bytes) -> bytes:
    """A file's first chunk, as it was before it was pasted."""
    if len(chunk) > LONGEST_PASTE_BYTES or chunk.lstrip().startswith((b"{", b"[\n", b"[\r", b"[{", b"data:")):
        return chunk
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), dedent(chunk.decode(errors="replace")))
    for cue, markup, kept in _MARKUP:
        text = markup.sub(kept, text) if cue in text else text
    # Only an editor that escapes Markdown does so to a bracket. A Windows path keeps its backslashes.
    return dedent(_ESCAPED.sub(r"\1", text) if "\\]" in text else text).encode()
