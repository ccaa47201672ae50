import re
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest

from dashboards.export import to_svg
from dashboards.theme import NARROW, WIDE
from dashboards.whatif import cost_against_wait
from gold.whatif.table import WHATIF_POLICIES

# A wait and a cost each. Several dots stand where a label would first go.
POLICIES = {
    "idle 5 s": (113, 217),
    "idle 30 s": (112, 252),
    "idle 300 s": (111, 536),
    "idle 600 s": (106, 693),
    "idle 900 s": (4, 758),
    "idle 1200 s": (0, 786),
    "1 always on": (0, 803),
    "pod": (150, 100),
}


def placed(svg, tag, is_wanted):
    for mark in filter(is_wanted, svg.iterfind(f".//{{*}}{tag}[@transform]")):
        x, y = re.match(r"translate\((.+?),(.+?)\)", mark.get("transform")).groups()
        yield mark, float(x), float(y)


def span(text, x):
    """Letters of this size are at least 5 px wide on average."""
    length = 5 * len(text.text)
    left = x - length * {"start": 0, "middle": 0.5, "end": 1}[text.get("text-anchor", "start")]
    return left, left + length


@pytest.mark.parametrize("layout", [WIDE, NARROW])
def test_today_and_the_winner_are_named_and_no_label_covers_a_dot_or_another(layout):
    rows = [
        {"policy": name, "wait_p95_s": float(wait_s), "cost_per_month_usd": float(usd)}
        | {"is_current": name == "idle 600 s", "is_recommended": name == "idle 1200 s"}
        | {"kind": "scale_to_zero", "n_requests": 9, "period_s": 9.0, "cold_start_share": 0.1}
        for name, (wait_s, usd) in POLICIES.items()
    ]
    drawing = cost_against_wait(WHATIF_POLICIES.frame(rows), layout)
    svg = ElementTree.fromstring(to_svg(drawing, layout, name="whatif", is_simulated=False))
    words = " ".join(svg.itertext())
    assert "Today: idle 600 s ($693 a month" in words
    assert "Recommended: idle 1200 s ($786 a month" in words

    labels = list(placed(svg, "text", lambda text: text.text in {*POLICIES, "Today", "Recommended"}))
    assert {"Today", "Recommended"} < {text.text for text, _, _ in labels}
    boxes = [(*span(text, x), y - 8, y) for text, x, y in labels]
    dots = [
        (x - 4, x + 4, y - 4, y + 4)
        for _, x, y in placed(svg, "path", lambda dot: dot.find("{*}title") is not None)
    ]
    assert len(dots) == len(POLICIES)
    for a, b in [*combinations(boxes, 2), *((box, dot) for box in boxes for dot in dots)]:
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2]

    numbers = list(placed(svg, "text", lambda text: re.fullmatch(r"[\d,.]+", text.text or "")))
    assert len({text.text for text, _, _ in numbers}) == len(numbers)
    ticks = [span(text, x) for text, x, _ in numbers]
    assert len(ticks) >= 4
    assert all(right + 10 < left for (_, right), (left, _) in pairwise(ticks))
