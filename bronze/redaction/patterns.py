"""Secrets in one line of plain text. Every pattern runs in linear time."""

import os
import re

from bronze.redaction.named import redact_named
from bronze.redaction.names import REDACTED, looks_random
from bronze.redaction.values import WORD, delimiters
from bronze.simulated import SIMULATED_KEY

KEY_VARIABLES = ("RUNPOD_API_KEY", "HF_TOKEN", "COLDSTART_COLLECT_TOKEN")
SHORTEST_KEY = 8
MOST_PASSES = 4

# Keys that give themselves away. Each begins with a literal, which keeps the scan fast.
_SHAPES = (
    r"hf_[A-Za-z0-9]{20,}",
    r"rp[as]_[A-Za-z0-9]{20,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"github_pat_[A-Za-z0-9_]{20,}",
    r"gsk_[A-Za-z0-9]{20,}",
    r"glpat-[A-Za-z0-9_-]{20,}",
    r"nvapi-[A-Za-z0-9_-]{20,}",
    r"xox[abps]-[A-Za-z0-9-]{20,}",
    r"AIza[A-Za-z0-9_-]{30,}",
    r"r8_[A-Za-z0-9]{30,}",
    r"xai-[A-Za-z0-9]{30,}",
    r"npm_[A-Za-z0-9]{30,}",
    r"dckr_pat_[A-Za-z0-9_-]{20,}",
    r"sk_live_[A-Za-z0-9]{20,}",
)
_AWS_KEY_ID = r"A[KS]IA[A-Z0-9]{16}"

# Only lines that match are looked at. None matches a line's end, and Python, Hyperscan and Polars read
# each alike. Each holds three fixed characters or more: with fewer, the search takes thrice as long.
CLUES = (
    # A clue needs only the shortest key, which spares a match at each further character.
    *(shape.replace(",}", "}") for shape in _SHAPES),
    _AWS_KEY_ID,
    *("sk-[A-Za-z0-9_-]{20}", "eyJ[A-Za-z0-9_-]{8}"),
    # Parts of names. The commonest look-alikes, such as `tokens`, `pass_config` and `author`, are left out.
    *(r"oken[^si\n]", r"OKEN[^SI\n]", "(?:pi|PI|ess|ESS|rer|RER|hf|HF)[_ -]?(?:[Tt]okens|TOKENS)"),
    *(r"pass[^_e\n]", r"Pass[^e\n]", "PASS", "_pass_", "[Pp]wd", "PWD", "_PW", r"""pw[\\"'=: ]"""),
    *(r"auth[^eo\n]", r"Auth[^eo\n]", "AUTH", "uthoriz", "earer", "EARER", "ookie", "OOKIE"),
    *("key", "Key", "KEY", "ecret", "ECRET", "redential", "REDENTIAL", "creds", "CREDS", "dockerconfigjson"),
    *(
        r"_PAT[^HCT\n]",
        r"[_-]pat[^hct\n]",
        "DSN",
        "OTLP[A-Z_]*HEADERS",
        "otlp[a-z_-]*[Hh]eaders",
        "SALT",
        "SESSION",
        "SIGNATURE",
        "PRIVATE",
        "ignature=",
        "sig=",
    ),
    # A name that ends its line, with the value on the next.
    *(r'ame[\\"]*: [\\"]*[A-Za-z_]*(?:TOKEN|token|PAT|pass)', r'- [\\"]*--[a-z-]*(?:token|auth|pass|pat)'),
    *("ebhook", "EBHOOK", "/services/T", "/hooks/", r"hooks\.slack", "/bot[0-9]"),
    *("curl ", " login ", "mysql", "redis-cli", "IDENTIFIED BY", r"\['? -[nz] "),
    *(r'://[^ \n/"]*@', r'://[^ \n/":]*:[^ \n"]*@', r":\\/", r'env\\*"', r"env\."),
)

# Colour codes, as they are and as JSON or Python spell them.
ANSI = r"(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033))\[[0-9;]{0,30}[mK]"
ANSI_CLUES = (r"\x1b\[", r"\\u001[bB]\[", r"\\x1[bB]\[", r"\\033\[")


def _at_word_start(text: str) -> str:
    """Also after a written `\\n` or `%3D`. Looking back only once the text is found is much faster."""
    return rf"{text}(?:(?<![A-Za-z0-9_-]{text})|(?<=\\[nrt]{text})|(?<=%[0-9A-F]{{2}}{text}))"


_SHAPED = re.compile(
    "|".join(
        (
            *_SHAPES,
            _AWS_KEY_ID,
            _at_word_start("sk-") + r"[A-Za-z0-9_-]{20,}",
            _at_word_start("eyJ") + r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
        )
    )
)
_AWS_SECRET = re.compile(r"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/])")
_BEARER = re.compile(r"(?i)(bearer(?: {1,4}|%20))([\w.~+/=-]++)")
# With no `=` to go by, the value must look like a key.
_MENTIONED = re.compile(
    r"(?i)((?:token|secret|password(?: for [\w.@-]{1,60}+(?=:))?|(?:api|access)[ _-]?key)"
    r"(?: is| provided| found)?"
    r"""(?:[ \t"',:>]|%22|%3A){1,8}+)([\w+/=-]{16,}+)"""
)
# Under `set -x`, a script's `[ -z "$TOKEN" ]` is printed with the value and without the name.
_TESTED = re.compile(r"""(\['? -[nz] '?)([\w+=-]{16,}+)(?='? '?\])""")
_URL_USER = re.compile(
    r"""(://)(?!git@)(?:[^\s/"'\\,?]{1,400}"""
    # A password may hold a comma or a slash. Digits alone before one are a port.
    r"""|[\w.%-]{0,100}:(?!\d{1,5}[,/?])[^\s"'\\@]{1,200})@"""
)
# By its path where that is enough, since a connection error gives the host apart from it.
_WEBHOOK = re.compile(
    r"(/services/(?=T[A-Z0-9]{2,20}\\?/B)|hooks\.slack\.com\\?/\w{1,20}\\?/|/api\\?/(?:v\d\d?\\?/)?webhooks\\?/(?=\d{6})"
    r"|\.office\.com/webhook(?:b2)?/|zapier\.com/hooks/catch/|/bot(?=\d{6,12}:))(?:[\w/@:-]|\\/)++"
)
_ARGUMENTS = r"(?: [^\s|;&]{1,200}+){0,12}?"
# What stands before a password in commands that give it no telling name.
_BEFORE_PASSWORD = (
    rf"""curl{_ARGUMENTS} (?:-[uU] ?|--(?:proxy-)?user[ =])['"]?[^\s:"']{{1,100}}:""",
    rf"(?:docker|podman|registry|az|oc) login{_ARGUMENTS} -p[ =]",
    rf"mysql(?:dump|admin)?{_ARGUMENTS} -p(?![\d ])",
    rf"redis-cli{_ARGUMENTS} -a ",
    r"sshpass -p ?",
    r"wandb login(?: --relogin)? (?=\w{20})",
    r"ngrok (?:config add-)?authtoken ",
    r"machine \S{1,100} login \S{1,100} password ",
    r"""echo \\?['"]{0,2}\w{1,32}:(?=[^|]{1,200}\| ?(?:sudo )?chpasswd)""",
    r"""echo (?:-n )?(?=[^|]{1,200}\|[^|]{1,200}--password-stdin)""",
    r"(?:IDENTIFIED BY|(?:WITH|ENCRYPTED|LOGIN) PASSWORD) (?=')",
)
_COMMAND = re.compile(
    rf"""({"|".join(_BEFORE_PASSWORD)})"""
    r"""(?:(?P<quote>'|\\{0,7}""?)(?!\$)[^"'\\]{1,200}+(?=(?P=quote))|(?![$-])[^\s"'\\]++)"""
)
_SIGNED_URL = re.compile(
    r"(?i)((?:[?&]|&amp;|\\u0026)(?:(?:x-amz-|x-goog-)?signature|sig|policy|key|key-pair-id)=)"
    r"""[^\s&"'\\,;<>)]++"""
)


def own_keys() -> list[str]:
    """The user's own keys are removed whatever they look like."""
    values = [value.strip() for value in map(os.environ.get, KEY_VARIABLES) if value]
    return [key for key in values if key != SIMULATED_KEY and len(key) >= SHORTEST_KEY and key.isprintable()]


def redact_plain(line: str) -> str:
    """One rule's mark can complete another's match, so a line that changed is looked at again."""
    for _ in range(MOST_PASSES):
        before, line = line, _redact_once(line)
        if line == before:
            break
    return line


def _redact_once(line: str) -> str:
    for key in own_keys():
        line = line.replace(key, REDACTED)
    if re.search(_AWS_KEY_ID, line):
        line = _AWS_SECRET.sub(REDACTED, line)
    line = _URL_USER.sub(rf"\1{REDACTED}@", line)
    line = _SIGNED_URL.sub(rf"\1{REDACTED}", line)
    line = _WEBHOOK.sub(rf"\1{REDACTED}", line)
    line = _COMMAND.sub(_without_password, line)
    line = redact_named(line)
    line = _BEARER.sub(lambda match: match[0] if WORD.fullmatch(match[2]) else match[1] + REDACTED, line)
    for hint in (_MENTIONED, _TESTED):
        line = hint.sub(lambda match: match[1] + REDACTED if looks_random(match[2]) else match[0], line)
    return _SHAPED.sub(REDACTED, line)


def _without_password(command: re.Match[str]) -> str:
    if command["quote"]:
        return command[1] + command["quote"] + REDACTED
    password = command[0][len(command[1]) :]
    cells = (
        re.search(f"[{ends}]", password) if (ends := delimiters(command.string, command.start())) else None
    )
    return command[1] + REDACTED + (password[cells.start() :] if cells else "")
