"""The log tables of given files, through the tables' own steps."""

import hashlib

from bronze.observation import Kind, Landed, Observation
from silver.logs import stream_tables, tables
from silver.pods.objects import POD_OBJECTS
from tests.silver.logs.given import T0


def landed(text, *, kind=Kind.LOG, origin="a.log", labels=None, options=None):
    content = text.encode()
    sha256 = hashlib.sha256(content).hexdigest()
    return Landed(
        Observation(kind, origin, T0, sha256, len(content), labels or {}, options or {}), [content].__iter__
    )


def tables_of(*files):
    frames = stream_tables.LOG_EVENTS.step.read(files)
    no_pods = {POD_OBJECTS.name: POD_OBJECTS.frame()}
    for step in (stream_tables.BOOTS.step, tables.BOOTS.step):
        frames = step.compute({name: frame.lazy() for name, frame in {**no_pods, **frames}.items()})
    return {name.removeprefix("silver."): frame.to_dicts() for name, frame in frames.items()}
