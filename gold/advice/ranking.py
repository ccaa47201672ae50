"""Every rule's advice, ranked for each endpoint or for each boot."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from gold.advice.cases import cases_of
from gold.advice.rule import Case, Rule
from gold.advice.rules import BOOT_RULES, POD_RULES
from gold.advice.starts import starts_of_boots
from gold.advice.wording import advice_of, best_first
from silver.logs.boot import Boot

Advice = dict[str, Any]


def ranked(
    rules: Sequence[Rule],
    starts: pl.DataFrame,
    *,
    scope: str,
    advise: Callable[[Rule, Case], Advice | None] = advice_of,
) -> Iterator[tuple[Case, Advice]]:
    """For each value of the column `scope`, most seconds to expect first, then most dollars."""
    found: dict[str, list[tuple[Rule, Case, Advice]]] = defaultdict(list)
    starts = starts.with_columns(is_one_boot=scope == "boot_id")
    has_pods = starts["is_pod"].any()
    for rule in (rule for rule in rules if has_pods or all(rule is not other for other in POD_RULES)):
        for case in cases_of(rule, starts, scope=scope):
            if advice := advise(best_first(rule, case), case):
                found[case[scope]].append((rule, case, advice))
    for _, entries in sorted(found.items()):
        entries.sort(
            key=lambda entry: [-(entry[2][name] or 0) for name in ("expected_total_s", "saving_usd")]
        )
        for rank, (rule, case, advice) in enumerate(entries, 1):
            overlaps = [
                other.remedy for other, _, _ in entries if other is not rule and other.parts & rule.parts
            ]
            yield case, {"rank": rank, **advice, "overlaps": overlaps}


def advice_for(boots: Sequence[Boot], pods: Sequence[Mapping[str, Any]] = ()) -> list[list[Advice]]:
    """Each boot's own advice, with no lake. The other boots serve as its controls.

    `pods` has, for each boot, what its Kubernetes pod adds to a start.
    """
    lists: list[list[Advice]] = [[] for _ in boots]
    if boots:
        for case, advice in ranked((*BOOT_RULES, *POD_RULES), starts_of_boots(boots, pods), scope="boot_id"):
            lists[int(case["boot_id"])].append(advice)
    return lists
