"""Reads what `kubectl get` prints as JSON or YAML, and recognises its outputs that cannot be read."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from bronze.kubernetes.objects import KINDS, Json, field, redacted

_COMMAND = "kubectl get pods,events -o json > pods.json"
_DEEPEST = 100
# A code fence, a terminal's prompt and kubectl's warnings may have been copied along.
_BEFORE = re.compile(r"(?:\s*+(?:```|Warning: |(?:\S*[$>%#] +)?(?:kubectl|oc|k) ).*\n)*")
_AFTER = re.compile(r"\n```\s*\Z")
_JSON = re.compile(
    r'\s*(?:\[\s*)?\{\s*(?:"type"\s*:\s*"[A-Z]+",\s*"object"\s*:\s*\{\s*)?'
    r'"(?:apiVersion|kind|items|metadata|action|count|eventTime|firstTimestamp|involvedObject)"\s*:'
)
_YAML = re.compile(r"(?:\s*+(?:#|---).*\n)*+\s*(?:- )?(?:apiVersion|kind|items|action|metadata):(?:\s|$)")
_VERSION = re.compile(
    r"""apiVersion["']?\s*:\s*["']?(?:events\.k8s\.io/)?v1\b"""
    r"""|kind["']?\s*:\s*["']?(?:Pod|Event)(?:List)?\b"""
)
_LOG_LINE = re.compile(r"INFO.{0,20}\d\d:\d\d:\d\d|\d\d:\d\d:\d\d(?:\.\d{9}|.{0,20}INFO)")
_TABLE = re.compile(
    r"(?m)^(?:NAMESPACE\s+)?(?:(?:LAST[ _]SEEN|TIME)\s+TYPE\s+REASON\s.*MESSAGE"
    r"|NAME\s+READY\s+STATUS\s+RESTARTS)"
)
_DESCRIBED = re.compile(r"(?m)^Name: +\S+\s*\nNamespace: |^Events:\s*\n\s+Type\s+Reason\s+Age\s")
# events.k8s.io's names for the core group's fields.
_RENAMED = {
    "regarding": "involvedObject",
    "note": "message",
    "deprecatedCount": "count",
    "deprecatedFirstTimestamp": "firstTimestamp",
    "deprecatedLastTimestamp": "lastTimestamp",
}


class UnreadableObjectsError(ValueError):
    """The file is kubectl's, and cannot be read. The message says what to do."""


class Objects(NamedTuple):
    # Redacted, and each with its kind.
    items: list[Json]
    notes: list[str]

    def to_lines(self) -> bytes:
        """As they are landed."""
        return "".join(json.dumps({"object": item}, sort_keys=True) + "\n" for item in self.items).encode()


def is_from_kubectl(head: str) -> bool:
    text = _as_printed(head)
    is_document = (_JSON.match(text) or _YAML.match(text)) and _VERSION.search(text)
    is_a_table = _TABLE.match(text.lstrip()) or _DESCRIBED.match(text.lstrip())
    # A terminal's text may go on to the pod's log, and is then read as one.
    return bool(is_document or (is_a_table and not _LOG_LINE.search(text)))


def read_objects(text: str) -> Objects:
    """The pods, events and nodes of a file that `is_from_kubectl`."""
    text = _as_printed(text)
    if _TABLE.match(text.lstrip()) or _DESCRIBED.match(text.lstrip()):
        what = "a table" if _TABLE.match(text.lstrip()) else "`kubectl describe` output"
        raise UnreadableObjectsError(
            f"it is {what}, which does not tie exact times to pods: run `{_COMMAND}` instead"
        )
    documents = _json_documents(text) if _JSON.match(text) else _yaml_documents(text)
    items, others = [], Counter[str]()
    for kind, item in (found for document in documents for found in _items_in(document)):
        if kind == "Event":
            item = {_RENAMED.get(name, name): value for name, value in item.items()}
        # A manifest describes a pod that may never have run.
        is_real = field(item, "metadata", "creationTimestamp") or kind != "Pod"
        if kind in KINDS and isinstance(item.get("metadata"), dict) and is_real:
            items.append(redacted(kind, item))
        else:
            others[kind if is_real else "Pod manifest"] += 1
    left_out = ", ".join(f"{kind} ({n:,})" for kind, n in sorted(others.items()))
    return Objects(items, [f"only pods, events and nodes are read. Left out: {left_out}"] * bool(others))


def _as_printed(text: str) -> str:
    def blank(lines: re.Match[str]) -> str:
        return "\n" * lines[0].count("\n")

    return _AFTER.sub(blank, _BEFORE.sub(blank, text.replace("\u00a0", " "), count=1))


def _json_documents(text: str) -> Iterator[Any]:
    """`kubectl get --watch` prints one after another."""
    decoder, gap, end = json.JSONDecoder(), re.compile(r"\s*"), 0
    while (start := gap.match(text, end)) and start.end() < len(text):
        try:
            document, end = decoder.raw_decode(text, start.end())
        except json.JSONDecodeError as error:
            raise _damaged(f"line {error.lineno}: {error.msg}") from None
        except RecursionError:
            raise _damaged("it is nested too deeply") from None
        yield document


def _yaml_documents(text: str) -> list[Any]:
    import yaml

    try:
        depth = 0
        for event in yaml.parse(text, yaml.CSafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            # A few aliases can stand for gigabytes.
            if isinstance(event, yaml.AliasEvent) or depth > _DEEPEST:
                raise _damaged("it has YAML aliases or deep nesting, which kubectl never writes")
        # A time without quotes is loaded as a datetime.
        return list(json.loads(json.dumps(list(yaml.load_all(text, yaml.CSafeLoader)), default=str)))
    except yaml.MarkedYAMLError as error:
        raise _damaged(f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: bad YAML") from None
    except yaml.YAMLError:
        raise _damaged("it is not YAML") from None


def _damaged(reason: str) -> UnreadableObjectsError:
    return UnreadableObjectsError(f"{reason}. Save it again with `{_COMMAND}`")


def _items_in(document: Any, kind: str = "") -> Iterator[tuple[str, Json]]:
    if isinstance(document, list):
        for item in document:
            yield from _items_in(item, kind)
    elif isinstance(document, dict):
        kind = str(document.get("kind") or kind)
        if "items" in document or "object" in document:
            # The items of the API's own lists carry no kind.
            yield from _items_in(document.get("items") or document.get("object"), kind.removesuffix("List"))
        else:
            yield kind or "object of no kind", document
