"""A catalog of three small tables, for tests of the build itself."""

import pytest

from bronze import ledger
from bronze.observation import Kind
from pipelines.lake import build as building
from pipelines.lake import catalog, pieces
from pipelines.lake.reader import query
from silver.contract import INTEGER, TEXT, Column, Derive, Extract, Sql, Table
from tests.tables import at


class Toy:
    """Three small tables in place of the product's, which note the work that they are given."""

    def __init__(self, folder):
        self.files_read, self.groups_counted, self.version = [], [], "1"
        (folder / "total.sql").write_text("select coalesce(sum(n), 0) as n from silver.counts")
        word, n = Column("word", TEXT, "A word."), Column("n", INTEGER, "A count.")
        self.words = Table("silver.words", "word", (), Extract((Kind.LOG,), self.read), (word,))
        self.tables = [
            self.words,
            Table(
                "silver.counts",
                "word",
                ("word",),
                Derive(("silver.words",), self.count, by="word"),
                (word, n),
            ),
            Table("gold.total", "lake", (), Sql(folder / "total.sql"), (n,), has_defaults=True),
        ]

    def read(self, files):
        self.files_read += [file.observation.origin for file in files]
        words = [word for file in files for word in file.text().split()]
        if "poison" in words:
            raise ValueError("cannot read poison")
        return {"silver.words": self.words.frame([{"word": word} for word in words])}

    def count(self, tables):
        counts = tables["silver.words"].group_by("word").len("n").collect()
        self.groups_counted += counts["word"].to_list()
        return {"silver.counts": counts}

    def forget_work(self):
        self.files_read, self.groups_counted = [], []


@pytest.fixture
def toy(tmp_path, monkeypatch):
    toy = Toy(tmp_path)
    monkeypatch.setattr(catalog, "tables", lambda: {table.name: table for table in toy.tables})
    monkeypatch.setattr(catalog, "steps", lambda: {table.step: (table,) for table in toy.tables})
    monkeypatch.setattr(catalog, "step_version", lambda step: toy.version)
    monkeypatch.setattr(catalog, "code_version", lambda: toy.version)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1)
    for module in (ledger, building):
        monkeypatch.setattr(module, "SEGMENT_ENTRIES", 3)
    return toy


def land(lake, text, *, is_simulated=False, **details):
    observation = lake.store(Kind.LOG, text.encode(), origin=text, observed_at=at(0), **details)
    lake.commit([observation], is_simulated=is_simulated)
    return observation


def counts(lake):
    return dict(query(lake, "select word, n from silver.counts").iter_rows())
