"""Landed pods, events and nodes as a table, with only the fields that are read."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from polars.exceptions import PolarsError

from bronze.kubernetes.objects import Json, field
from bronze.observation import Kind, Landed
from silver.contract import BOOLEAN, INSTANT, SOURCE_COLUMNS, TEXT, Column, Extract, Frames, Table
from silver.pods.columns import POD, frame_of
from silver.pods.documents import UnreadableObjectsError
from silver.pods.history import Record, instant
from silver.pods.starts import join

_UNREAD = {"env", "envFrom", "volumes", "volumeMounts", "tolerations", "securityContext", "command", "args"}


def records_in(
    lines: Iterable[bytes], name: str, sha256: str | None = None, labels: Mapping[str, str] | None = None
) -> Iterator[Record]:
    source = json.dumps(dict(labels or {}), sort_keys=True), name, sha256
    for number, line in enumerate(lines, 1):
        landed = json.loads(line, object_hook=_read_fields)
        at, item = instant(landed.get("observed_at")), landed.get("object")
        if item:
            uid, is_deleted = field(item, "metadata", "uid"), landed.get("type") == "DELETED"
            yield Record(item["kind"], uid, at, is_deleted, json.dumps(item), *source, number)
        # A poll that finds no pod has still shown that it runs.
        for uid in () if item else landed["uids"] or [None]:
            yield Record(landed["type"], uid, at, False, None, *source, number)


def _read_fields(item: Json) -> Json:
    # An exit code of "0" would read as a failure.
    code = {"exitCode": int(item["exitCode"])} if str(item.get("exitCode")).isdecimal() else {}
    return {name: value for name, value in item.items() if name not in _UNREAD} | code


def checked(records: Iterable[Record]) -> list[Record]:
    """Refuses objects that no API server would have written, before a build meets them."""
    records = list(records)
    try:
        POD_OBJECTS.frame([record._asdict() for record in records])
        frame_of([pod.fields for pod in join(records, ()).pods], POD)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise UnreadableObjectsError(f"an object is not as Kubernetes writes it: {reason}") from None
    return records


def _read(files: Sequence[Landed]) -> Frames:
    rows = [
        record._asdict()
        for landed in files
        for seen in [landed.observation]
        for record in records_in(
            b"".join(landed.chunks()).splitlines(), seen.origin, seen.sha256, seen.labels
        )
    ]
    return {POD_OBJECTS.name: POD_OBJECTS.frame(rows)}


POD_OBJECTS = Table(
    "silver.pod_objects",
    "landed version of a Kubernetes pod, event or node, or poll's word that a pod exists or is gone",
    key=(),
    step=Extract((Kind.KUBERNETES_OBJECTS,), _read),
    columns=(
        Column("kind", TEXT, "Pod, Event or Node; PRESENT or MISSING for a poll's word on a pod."),
        Column("uid", TEXT, "The object's uid."),
        Column("observed_at", INSTANT, "When a poll saw it. Null for an import."),
        Column("is_deleted", BOOLEAN, "True where a watch saw it go."),
        Column("document", TEXT, "The object as JSON, without its environment, commands and volumes."),
        Column("labels", TEXT, "The labels of the landed file, as a JSON object."),
        *SOURCE_COLUMNS,
    ),
)
