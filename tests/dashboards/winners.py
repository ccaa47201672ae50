"""Holds a lake's finding, heatmap and advice to the same winners."""

import re

from dashboards import wording as say
from dashboards.report.content import printable_data, read_sections
from dashboards.section import sections
from pipelines.lake.reader import read_consistently
from tests.dashboards.given import drawn

HEATMAP = "coldstart_by_pool"


def assert_agreement(lake, winners):
    """`winners` are pairs of an image and a pool. Returns the finding, and the pools that advice moves to."""
    found = read_consistently(lake, lambda snapshot: read_sections(snapshot.query, [HEATMAP, "advice"]))
    data = printable_data(found[HEATMAP])
    finding, (_, tips) = sections()[HEATMAP].finding(data), drawn(HEATMAP, data)
    tiles = [
        re.search(r"\n(.+) · FlashBoot \w+\n(\w+)", tip) for tip in tips if tip.endswith("tied for first")
    ]
    assert {tile.groups() for tile in tiles} == winners
    leaders = finding.partition("If the gap")[0]
    images = set(data.rows["image"].drop_nulls())
    assert {image for image in images if image in leaders} == {image for image, _ in winners}
    assert set(re.findall(r"(?:ADA|AMPERE)_\w+", leaders)) == {pool for _, pool in winners}

    moves = []
    for row in found["advice"].rows.filter(remedy="slow_pool", basis="measured").to_dicts():
        [left] = re.findall(r"ran on (\w+),", row["evidence"])
        assert f"on {say.pool({'gpu_pool': left})}" in finding.partition("slower than a rival")[2]
        moves.append((left, row["setting"].split()[-1]))
    return finding, moves
