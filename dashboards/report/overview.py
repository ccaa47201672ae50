"""The report's first screen and its endpoints' parts: their rows from gold, and those rows in words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from dashboards import breaches, changes
from dashboards import wording as say
from dashboards.drawing import trend
from dashboards.drawing.costs import BASES
from dashboards.endpoints import first_remedy, remedy, summaries_query
from dashboards.report.pictures import Picture, picture_of, printable
from dashboards.theme import BLUE, PHASE_COLOURS, SKY
from dashboards.wording import Row
from gold.advice.rules.crash_loop import CRASH_LOOP
from gold.comparison.traffic import SECONDS
from gold.comparison.verdicts import FASTER, SLOWER
from gold.request_causes import CAUSES
from silver.contract import tables_named_in
from silver.providers import DEFAULT
from silver.sql import literal

MOST_CARDS, MOST_PARTS, MOST_LINES = 24, 8, 3
_QUERIES = {
    "trend": "from gold.endpoint_trend order by from_at",
    "causes": "from gold.wait_causes where period = {period} and share >= 0.005 order by rank",
    "start": "from gold.typical_starts order by position",
    "advice": "from gold.advice order by rank",
    "policies": "from gold.whatif_policies where not is_probe_traffic and (is_current or is_recommended) "
    "order by is_current desc",
    "trials": f"select *, {literal(DEFAULT.provider)} as provider from gold.trials "
    "order by last_at desc, variant",
    "changes": "from gold.endpoint_changes order by measure",
    # A slowdown is news for as long as it is in force.
    "releases": f"""
        from gold.regressions
        where phase = 'overall' and is_current and (verdict = '{SLOWER}' or changed_at > (
            select plus_seconds(max(period_to), -14 * 86400) from gold.endpoint_periods
        ))
        order by verdict = '{SLOWER}' desc, verdict = '{FASTER}' desc, changed_at desc, abs(change_s) desc
    """,
    "breaches": "from gold.breaches order by state, kind, rule, measure, endpoint_id",
}
TABLES = tables_named_in(" ".join([summaries_query(""), *_QUERIES.values()]))
_PERIODS = {"7d": "the 7 days", "all": "all records"}


class Figure(NamedTuple):
    value: str
    label: str


class Bar(NamedTuple):
    label: str
    figure: str
    # Where it begins and how long it is, as shares of the whole width.
    start: float
    length: float
    colour: str


@dataclass(frozen=True)
class Card:
    anchor: str
    name: str
    # Its id, and how much the figures rest on.
    basis: str
    figures: Sequence[Figure]
    cause: str
    change: str
    breaches: Sequence[str]
    spark: trend.Spark | None
    # What its last change did, or else its last week.
    history: str = ""
    # `slower` or `faster`, where its waits or boots are shown to have moved.
    direction: str | None = None
    is_crashing: bool = False


@dataclass(frozen=True)
class Part:
    card: Card
    trend: Picture | None
    causes: Sequence[Bar]
    start: Sequence[Bar]
    start_caption: str
    # Each with its saving.
    changes: Sequence[tuple[str, str]]
    policies: Sequence[Sequence[str]]
    replay_caption: str
    trials: Sequence[str]


@dataclass(frozen=True)
class Overview:
    # The time that the cards cover, in words.
    period: str = ""
    cards: Sequence[Card] = ()
    parts: Sequence[Part] = ()
    # The latest trials' verdicts, and the breaches of endpoints that have no card.
    trials: Sequence[str] = ()
    breaches: Sequence[str] = ()
    left_out: str = ""
    ended_at: datetime | None = None
    # Those of `cards` with no trend, cause, change or breach, where others have more to say.
    bare: Sequence[Card] = ()

    @property
    def headlines(self) -> dict[str, list[Card]]:
        """On a phone, most cards are out of sight."""
        groups = {
            "In breach": [card for card in self.cards if card.breaches],
            "Starts keep failing": [card for card in self.cards if card.is_crashing],
            "Slower than before": [card for card in self.cards if card.direction == SLOWER],
            "Faster than before": [card for card in self.cards if card.direction == FASTER],
        }
        return {label: cards for label, cards in groups.items() if cards and len(self.cards) > 1}

    def has_part(self, card: Card) -> bool:
        return any(part.card is card for part in self.parts)


def read_overview(query: Callable[[str], pl.DataFrame], period: str) -> dict[str, pl.DataFrame]:
    """A lake whose records have no time is read over `all`."""
    summaries = query(summaries_query(period))
    if period != "all" and len(summaries) and not summaries["covered_to"].count():
        return read_overview(query, "all")
    others = {name: query(text.format(period=literal(period))) for name, text in _QUERIES.items()}
    return {"summaries": summaries} | others


def overview_of(found: Mapping[str, pl.DataFrame], *, is_simulated: bool) -> Overview:
    frames = {name: printable(frame) for name, frame in found.items()}
    summaries = frames.pop("summaries").to_dicts()
    active: Sequence[Row] = [
        row for row in summaries if row["evidence"] != "none" or row["cost_usd_per_month"]
    ]
    active = _with_lead_in_sight(active, frames["advice"])
    cards: list[Card] = []
    parts: list[Part] = []
    bare: list[Card] = []
    for number, row in enumerate(active[:MOST_CARDS], 1):
        own = {name: frame.filter(_is_of(row)) for name, frame in frames.items()}
        cards.append(card := _card(row, own, f"endpoint-{number}"))
        has_more = card.spark or any(len(own[name]) for name in ("causes", "start", "advice"))
        if has_more and len(parts) < MOST_PARTS:
            parts.append(_part(card, own, is_simulated))
        elif not (has_more or card.breaches or card.history):
            bare.append(card)
    on_cards = {sentence for card in cards for sentence in card.breaches}
    return Overview(
        _period(summaries[0]) if summaries else "",
        cards,
        parts,
        [*map(_trial, frames["trials"].head(MOST_LINES).to_dicts())],
        [sentence for sentence in _breaches(frames["breaches"]) if sentence not in on_cards][:MOST_CARDS],
        say.joined(
            len(active) > MOST_CARDS and f"{len(active) - MOST_CARDS:,} more endpoints have no card.",
            len(active) < len(summaries)
            and f"{say.counted(len(summaries) - len(active), 'endpoint')} had no traffic in this time.",
            len(parts) == MOST_PARTS < len(active)
            and "`coldstart report --endpoint NAME` shows any one in full.",
            by=" ",
        ),
        summaries[0]["period_to"] if cards else None,
        bare if parts else (),
    )


def _with_lead_in_sight(summaries: Sequence[Row], advice: pl.DataFrame) -> list[Row]:
    """The endpoint that the page opens with has a card and a part, however short its waits."""
    savings = dict(advice.filter(rank=1).select("endpoint_id", "expected_total_s").iter_rows())
    lead = max(summaries, key=lambda row: savings.get(row["endpoint_id"]) or 0, default=None)
    return sorted(summaries, key=lambda row: row is not lead or row in summaries[:MOST_PARTS])


def _is_of(row: Row) -> pl.Expr:
    return pl.all_horizontal(pl.col(name).eq_missing(row[name]) for name in ("endpoint_id", "provider"))


def _period(row: Row) -> str:
    end = row["period_to"] and f"up to {breaches.instant(row['period_to'])}"
    return say.joined(_PERIODS.get(row["period"], row["period"]), end, by=" ")


def _breaches(rows: pl.DataFrame) -> list[str]:
    return [breaches.sentence(row) for row in rows.to_dicts()]


def _card(row: Row, own: Mapping[str, pl.DataFrame], anchor: str) -> Card:
    name = row["endpoint_name"] or row["endpoint_id"] or "requests that name no endpoint"
    counted = {
        "requests": lambda: say.counted(row["n_requests"], "request"),
        "metrics": lambda: f"{say.counted(row['n_requests'], 'job')}, from hourly totals",
        "logs": lambda: f"{say.counted(row['n_logged_starts'], 'start')} in logs",
    }.get(row["evidence"], lambda: "no requests")()
    basis = say.joined(
        name != row["endpoint_id"] and row["endpoint_id"],
        say.provider(row),
        counted,
        _coverage(row),
        row["is_partial"] and f"of its {row['n_provider_jobs']:,} jobs",
        row["n_failed"] and f"{row['n_failed']:,} failed",
    )
    change = first_remedy(row)
    return Card(
        anchor,
        name,
        basis,
        [*_figures(row)],
        _cause(row),
        say.with_cards(change),
        _breaches(own["breaches"]),
        trend.spark(own["trend"]),
        *_history(row, own["changes"].to_dicts(), own["releases"].head(1).to_dicts()),
        is_crashing=row["remedy"] == CRASH_LOOP.remedy,
    )


def _coverage(row: Row) -> str | None:
    """Where its records fill much less than the period."""
    if not (row["period_from"] and row["covered_from"] and row["covered_to"]):
        return None
    covered = row["covered_to"] - row["covered_from"]
    is_short = timedelta() < covered < 0.8 * (row["period_to"] - row["period_from"])
    return f"{breaches.span(covered.total_seconds())} of records" if is_short else None


def _history(row: Row, traffic: Sequence[Row], boots: Sequence[Row]) -> tuple[str, str | None]:
    has_moved = [one for one in (*traffic, *boots) if one["verdict"] in (SLOWER, FASTER)]
    is_mixed = row["covered_from"] and any(
        one["changed_at"] and one["changed_at"] > row["covered_from"] for one in has_moved
    )
    sentences = say.joined(
        traffic and changes.of_traffic(traffic),
        traffic and traffic[0]["cautions"],
        *map(changes.of_boots, boots),
        is_mixed and "The card's figures mix before and after.",
        by=" ",
    )
    verdicts = {one["verdict"] for one in has_moved if one.get("unit", SECONDS) == SECONDS}
    return sentences, next((verdict for verdict in (SLOWER, FASTER) if verdict in verdicts), None)


def _figures(row: Row) -> Iterator[Figure]:
    if row["wait_p50_s"] is not None:
        waits = {"typical wait": "wait_p50_s", "p95 wait": "wait_p95_s"}
    else:
        waits = {"mean wait": "wait_mean_s", "longest": "wait_max_s"}
    yield from (
        Figure(say.seconds(row[name]), label) for label, name in waits.items() if row[name] is not None
    )
    if row["cold_share"] is not None:
        yield Figure(say.percent(row["cold_share"]), "cold starts")
    if (cost := row["cost_usd_per_month"]) is None:
        yield Figure(say.UNKNOWN, "cost a month")
        return
    # A month's cost from a few hours is a rough one.
    hours = (row["cost_span_s"] or 0) < 86_400 and f"({(row['cost_span_s'] or 0) / 3600:.0f} h)"
    yield Figure(say.usd(cost), say.joined("a month,", BASES.get(row["cost_basis"]), hours, by=" "))


def _cause(row: Row) -> str:
    if not row["main_cause"]:
        return "None." if row["evidence"] == "requests" else "Unknown: hourly totals and logs do not give it."
    meaning = CAUSES.get(row["main_cause"], row["main_cause"])
    cause = f"{meaning}: {say.percent(row['main_cause_share'])} of the time lost."
    is_loading = row["main_cause"] == "first_job" and row["first_job_excess_s"]
    loading = is_loading and f"It adds {say.seconds(row['first_job_excess_s'])} after the wait."
    return say.joined(cause[0].upper() + cause[1:], loading, by=" ")


def _part(card: Card, own: Mapping[str, pl.DataFrame], is_simulated: bool) -> Part:
    policies = own["policies"].to_dicts() if own["policies"]["is_recommended"].any() else []
    return Part(
        card,
        picture_of(card.anchor, "", lambda layout: trend.waits_over_time(own["trend"], layout), is_simulated),
        [*map(_cause_bar, own["causes"].to_dicts())],
        _waterfall(own["start"].to_dicts()),
        _start_caption(own["start"].row(0, named=True)) if len(own["start"]) else "",
        [
            (say.with_cards(remedy(row["title"], row["setting"])), say.with_cards(row["saving"] or ""))
            for row in own["advice"].head(MOST_LINES).to_dicts()
        ],
        [*map(_policy, policies[:MOST_LINES])],
        _replay_caption(policies[0], own["advice"]["basis"].to_list()) if policies else "",
        [*map(_trial, own["trials"].head(MOST_LINES).to_dicts())],
    )


def _cause_bar(row: Row) -> Bar:
    label = str(CAUSES.get(row["cause"], row["cause"])) + ", with the host and image" * bool(row["unsplit_s"])
    return Bar(
        label, f"{say.percent(row['share'])}, {say.seconds(row['mean_s'])} a request", 0, row["share"], BLUE
    )


def _waterfall(parts: Sequence[Row]) -> list[Bar]:
    whole_s = parts[-1]["from_s"] + parts[-1]["seconds"] if parts else 0
    return [
        Bar(
            say.phase(part["phase"]),
            say.seconds(part["seconds"]),
            part["from_s"] / whole_s,
            part["seconds"] / whole_s,
            (PHASE_COLOURS | {"whole_wait": BLUE}).get(part["phase"], SKY),
        )
        for part in parts
        if part["seconds"] >= whole_s / 1000
    ]


def _start_caption(row: Row) -> str:
    what = "One request that waited {}" if row["request_id"] else "One boot that took {}"
    return say.joined(
        what.format(say.seconds(row["total_s"])) + ".",
        f"The median of the latest {say.counted(row['n_boots'], 'boot')} is "
        f"{say.seconds(row['total_p50_s'])}.",
        not row["request_id"] and "Its log cannot show the wait for a host and the image.",
        row["phase"] == "whole_wait" and "Its worker's log would split that wait.",
        by=" ",
    )


def _replay_caption(row: Row, bases_of_advice: Sequence[str]) -> str:
    traffic = f"{say.counted(row['n_requests'], 'request')} over {breaches.span(row['period_s'])}"
    return say.joined(
        "replayed" in bases_of_advice[1:] and "The recommended policy is not the first change to try.",
        f"Replays of {traffic}, as if one policy had held all along.",
        "The card has what happened in its own period, so its figures can differ.",
        row["replay_check"],
        by=" ",
    )


def _policy(row: Row) -> list[str]:
    role = "Today" + ", and recommended" * bool(row["is_recommended"]) if row["is_current"] else "Recommended"
    return [
        f"{role}: {row['policy']}",
        say.seconds(row["wait_p95_s"]),
        say.usd(row["cost_per_month_usd"]),
    ]


def _trial(row: Row) -> str:
    return say.joined(f"{row['variant']}, in {row['campaign']}.", row["finding"], row["caveats"], by=" ")
