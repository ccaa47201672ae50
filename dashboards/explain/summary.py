"""A summary of many boots: the typical one, the outliers, and the failures by cause."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from dashboards.explain.account import Section, cause_of, outlier_in_words, title_of
from dashboards.wording import counted, joined
from gold.comparison.outliers import outliers, workload
from silver.logs.boot import Boot

# Up to this many are shown one by one.
FEW_BOOTS = 5
_MOST_ENTRIES = 10


@dataclass(frozen=True)
class Summary:
    headline: str
    sections: list[Section]
    # The boots to show in full, by position, each with the reason.
    examples: dict[int, str]


def summary_of(boots: Sequence[Boot]) -> Summary:
    everyone = range(len(boots))
    workloads = _groups(everyone, lambda position: workload(boots[position]))
    failures = _groups(
        (position for position in everyone if boots[position]["outcome"] == "failed"),
        lambda position: _cause(boots[position], "failure"),
    )
    crashes = _groups(
        (position for position in everyone if boots[position]["crash_cause"]),
        lambda position: _cause(boots[position], "crash"),
    )
    far = sorted(outliers(boots, workload).items(), key=lambda pair: -pair[1].excess_s)
    sections = (
        _section("Failures by cause", [_failure(boots, same, "failure") for same in failures]),
        _section("Crashes just after ready", [_failure(boots, same, "crash") for same in crashes]),
        _section("Time to ready", [_workload([boots[position] for position in same]) for same in workloads]),
        _section(
            "First jobs",
            [entry for same in workloads for entry in _first_jobs([boots[position] for position in same])],
        ),
        _section(
            "Outliers",
            [
                (f"boot {position + 1:,}", f"{outlier_in_words(outlier)} {_place(boots[position])}")
                for position, outlier in far
            ],
        ),
    )
    return Summary(
        f"{counted(len(boots), 'boot')}: {_outcomes(boots)}",
        [section for section in sections if section.entries],
        dict(_examples(boots, workloads, failures)) or {0: "the first"},
    )


def _cause(boot: Boot, kind: str) -> tuple[str, str]:
    """One cause, such as an exception, can end in different lines. Their figures do not set them apart."""
    return boot[f"{kind}_cause"], re.sub(r"\S*\d\S*", "", boot[f"{kind}_message"] or "")


def _groups(positions: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    """The largest first."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for position in positions:
        groups[key(position)].append(position)
    return sorted(groups.values(), key=len, reverse=True)


def _section(title: str, entries: list[tuple[str, str]]) -> Section:
    n_more = len(entries) - _MOST_ENTRIES
    return Section(title, entries[:_MOST_ENTRIES] + [("", f"and {n_more:,} more")] * (n_more > 0))


def _outcomes(boots: Sequence[Boot]) -> str:
    counts = Counter(boot["outcome"] for boot in boots)
    return joined(
        *(f"{counts[name]:,} {name}" for name in ("ready", "failed", "incomplete") if counts[name]), by=", "
    )


def _place(boot: Boot) -> str:
    return f"({boot['source_file']}:{boot['source_line']})"


def _failure(boots: Sequence[Boot], same: Sequence[int], kind: str) -> tuple[str, str]:
    first = boots[same[0]]
    n_wordings = len({boots[position][f"{kind}_message"] for position in same})
    which = "All end in" if n_wordings == 1 else "The first ends in"
    said = f"{'It ends in' if len(same) == 1 else which}: {cause_of(first, kind)} {_place(first)}"
    return counted(len(same), "boot"), f"{first[f'{kind}_cause']}. {said}"


def _workload(boots: Sequence[Boot]) -> tuple[str, str]:
    times = [boot["start_to_ready_s"] for boot in boots if boot["start_to_ready_s"] is not None]
    if len(times) > 1:
        took = f"median {median(times):,.1f} s, from {min(times):,.1f} to {max(times):,.1f} s"
        took += f" ({len(times):,} timed)" * (len(times) < len(boots))
    else:
        took = f"{times[0]:,.1f} s" if times else "none timed"
    outcomes = "" if len(times) == len(boots) else f"; {_outcomes(boots)}"
    return counted(len(boots), "boot"), f"{title_of(boots[0])}: {took}{outcomes}"


def _first_jobs(boots: Sequence[Boot]) -> Iterator[tuple[str, str]]:
    """Medians alone: logs do not say which workers share a GPU and an endpoint."""
    first = [boot["first_job_s"] for boot in boots if boot["first_job_s"] is not None]
    later = [boot["later_job_s"] for boot in boots if boot["later_job_s"] is not None]
    if first:
        second = f", against {median(later):,.1f} s for {counted(len(later), 'second job')}" if later else ""
        test = ". After `import` and `build`, `show first_job_excess` tests the gap." * bool(later)
        yield (
            counted(len(first), "boot"),
            f"{title_of(boots[0])}: median {median(first):,.1f} s{second}{test}",
        )


def _examples(
    boots: Sequence[Boot], workloads: Sequence[Sequence[int]], failures: Sequence[Sequence[int]]
) -> Iterator[tuple[int, str]]:
    timed = max(
        ([each for each in same if boots[each]["start_to_ready_s"] is not None] for same in workloads),
        key=len,
    )
    if timed:
        timed.sort(key=lambda position: boots[position]["start_to_ready_s"])
        yield (
            timed[(len(timed) - 1) // 2],
            f"the median of {len(timed):,} alike" if timed[1:] else "an example",
        )
    if failures:
        yield failures[0][0], "the commonest failure"
