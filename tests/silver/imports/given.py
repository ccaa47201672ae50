"""Small files, and reading them as an import does."""

import json
from datetime import datetime

from silver.imports.kinds import table_kind
from silver.imports.options import ReadOptions
from silver.imports.privacy import without_private_text
from silver.imports.reading import read_text

REQUESTS = """submitted_at,job_id,kind,status,delay_ms,execution_ms,gpu,flashboot,usd_per_hour
2026-03-14T09:00:00Z,j-1,cold,COMPLETED,123456,1500,RTX 4090,on,1.1
2026-03-14T09:05:00Z,j-2,warm,FAILED,18,250,RTX 4090,off,1.1
"""


def utc(text):
    return datetime.fromisoformat(f"{text}Z")


def reading_of(content, **options):
    text = content if isinstance(content, str) else json.dumps(content, indent=2)
    chosen = ReadOptions(**options)
    kind = table_kind(text, chosen)
    return read_text(kind, without_private_text(kind, text, chosen), chosen)


def values(content, *names, **options):
    reading = reading_of(content, **options)
    assert reading.rejections == []
    return reading.rows.select(names).rows() if len(names) > 1 else reading.rows[names[0]].to_list()
