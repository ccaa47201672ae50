import json
import random

import pytest

from bronze.observation import Kind
from silver.imports.options import ReadOptions
from silver.imports.reading import read_text
from silver.imports.small_files import TableText, read_together

# Among them are values that are read by the rest of their column, or that decide whether it is read at all.
VALUES = {
    "id": ["job-1", "job-2", "17"],
    "delayTime": [1500, 1500, 18.5, "1.234", "1,234", "1,5", -1, "n/a"],
    "state": ["COMPLETED", "FAILED", "none", ""],
    "kind": ["cold", "render"],
    "time": [
        *("2026-03-14T09:00:00Z", "2026-03-14 09:00:00", 1773478800, None, "-"),
        *(46000, 12, "01/02/2026 09:00", "25/02/2026 09:00"),
    ],
    "customer": ["acme", "zenith"],
}


def files(seed):
    draw = random.Random(seed)
    names = ["delayTime", *draw.sample(sorted(VALUES.keys() - {"delayTime"}), 2)]
    for _ in range(40):
        records = (
            {name: draw.choice(VALUES[name][:2] * 3 + VALUES[name]) for name in names}
            for _ in range(draw.choice([1, 1, 2]))
        )
        yield "\n" * draw.randrange(3) + "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("seed", range(12))
def test_files_read_together_give_what_each_gives_alone(seed):
    options = [ReadOptions(), ReadOptions(timezone="Asia/Tokyo", keep={"customer": "customer"})]
    tables = [TableText(Kind.REQUESTS, text, options[n % 4 == 0]) for n, text in enumerate(files(seed))]

    def told(reading):
        rows = [
            {name: value for name, value in row.items() if value is not None}
            for row in reading.rows.to_dicts()
        ]
        return rows, reading.rejections, reading.notes, reading.unread

    together = read_together(tables)
    assert together
    for number, reading in together.items():
        assert told(reading) == told(read_text(*tables[number])), tables[number].text
