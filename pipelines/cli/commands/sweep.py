import math
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from bronze.errors import ColdstartError, MisuseError
from pipelines.cli.number_types import duration
from pipelines.cli.options import format_option, lake_option, load_settings
from pipelines.cli.terminal import say

if TYPE_CHECKING:
    from pipelines.sweep.endpoint import Endpoint
    from pipelines.sweep.plan import Plan
    from pipelines.sweep.runner import Outcome

COUNT = click.IntRange(1, 1_000_000)
SHOWN = {
    "n_completed": "completed",
    "n_failed": "failed",
    "requests_per_s": "requests/s",
    "output_tokens_per_s": "tokens/s",
    **{name: name for name in ("ttft_p50_s", "ttft_p99_s", "tpot_p50_s", "e2e_p50_s", "lag_p99_s")},
}
STOPS = {
    "interrupt": "interrupted",
    "time_limit": "stopped at the time limit: raise --time-limit for the rest",
    "failures": "stopped because of the failures above: look at the server's log, or raise --timeout",
}


def _rates(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> tuple[float | None, ...]:
    words = ",".join(texts).lower().replace(",", " ").split()
    try:
        rates = [math.inf if word == "unpaced" else float(word.removesuffix("/s")) for word in words]
    except ValueError:
        rates = []
    if not rates or not all(rate > 0 for rate in rates):
        raise click.BadParameter("give requests a second, above 0, or `unpaced`: 0.5,2,8,unpaced")
    return tuple(dict.fromkeys(None if rate == math.inf else rate for rate in rates))


def _limit(context: click.Context, option: click.Parameter, text: str) -> float:
    if seconds := duration(context, option, text):
        return seconds
    raise click.BadParameter("give a time above 0")


_time_option = partial(click.option, metavar="TIME", callback=_limit)


@click.command("sweep", context_settings={"show_default": True})
@click.argument("named", metavar="ENDPOINT_ID|URL")
@click.option(
    "--rates",
    multiple=True,
    default=["1,2,4,8"],
    metavar="LIST",
    callback=_rates,
    help="Requests a second, or `unpaced` for all at once.",
)
@click.option("--requests", "n_requests", type=COUNT, default=100, metavar="N", help="At each rate.")
@click.option("--max-concurrency", type=COUNT, metavar="N", help="A cap on requests in flight.")
@click.option("--api", type=click.Choice(["chat", "completions"]), default="chat", help="The route to load.")
@click.option("--model", metavar="NAME", help="Needed unless the server lists exactly one.")
@click.option("--prompt-tokens", type=COUNT, default=256, metavar="N", help="About how long a prompt is.")
@click.option("--max-tokens", type=COUNT, default=128, metavar="N", help="How long a reply is.")
@click.option("--allow-early-stop", "allows_early_stop", is_flag=True, help="Do not send `ignore_eos`.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="Of the arrival times.")
@_time_option("--timeout", "timeout_s", default="2m", help="For one request.")
@_time_option("--time-limit", "time_limit_s", default="15m", help="For all the load.")
@_time_option("--warm-up-timeout", "warm_up_timeout_s", default="15m", help="For the server to become ready.")
@click.option("--key-env", metavar="VARIABLE", help="Holds the key of a server other than Runpod.")
@click.option("--name", metavar="NAME", help="The sweep's name in tables and charts. Default: its time.")
@click.option("--set", "labels", multiple=True, metavar="FACT=VALUE", help="A fact to record: engine=vllm.")
@click.option("--yes", is_flag=True, help="Spend on Runpod without asking.")
@format_option
@lake_option
def command(
    named: str,
    labels: tuple[str, ...],
    key_env: str | None,
    yes: bool,
    output_format: str,
    lake: str | None,
    **given: Any,
) -> None:
    """Measure latency under load, at a Runpod endpoint or any OpenAI-style URL.

    Warms the server up, then streams requests at each rate and lands a record of each. No prompt or
    generated text is stored. Ctrl-C lands what has been measured.
    """
    from bronze.lake import Lake
    from pipelines.sweep.aiming import aim
    from pipelines.sweep.plan import Plan
    from pipelines.sweep.runner import Sweep

    plan, settings = Plan(labels=_checked_labels(labels), **given), load_settings(lake)
    store = Lake.at(settings.lake)
    with aim(settings, named, key_env) as (target, endpoint):
        if endpoint:
            store.ledger.refuse_mixing(endpoint.is_simulated)
            say(_describe_spending(plan, endpoint))
            if not yes:
                _confirm()
        with _sigterm_as_ctrl_c():
            outcome = Sweep(store, target, plan, endpoint, say=say).run()
    _report(outcome, output_format)


def _checked_labels(pairs: tuple[str, ...]) -> dict[str, str]:
    from silver.imports.labels import checked_label

    if faulty := [pair for pair in pairs if "=" not in pair]:
        raise MisuseError(f"--set {faulty[0]}: write a name and a value, as in --set engine=vllm")
    labels = dict(checked_label(*pair.split("=", 1)) for pair in pairs)
    return {fact: value for fact, value in labels.items() if value}


def _describe_spending(plan: "Plan", endpoint: "Endpoint") -> str:
    most_s = plan.warm_up_timeout_s + plan.time_limit_s
    text = (
        f"This sends {plan.n_requests * len(plan.rates):,} requests to the "
        f"{'simulated ' * endpoint.is_simulated}endpoint {endpoint.id} (max workers: {endpoint.max_workers})."
    )
    if price := endpoint.most_usd_per_hour():
        return (
            f"{text} With every worker running it costs ${price:.2f} an hour: about "
            f"${price * most_s / 3600:.2f} if the warm-up and the load both take their time limits."
        )
    return f"{text} Its price is not known. The warm-up and the load may take {most_s / 60:.0f} minutes."


def _confirm() -> None:
    try:
        is_agreed = click.confirm("Go ahead?", err=True)
    except click.Abort:
        raise MisuseError("a sweep on Runpod spends money: confirm it, or pass --yes") from None
    if not is_agreed:
        raise ColdstartError("not confirmed, so nothing was sent")


def _report(outcome: "Outcome", output_format: str) -> None:
    import polars as pl

    from pipelines.cli.rows import print_rows
    from pipelines.sweep.plan import describe_rate
    from silver.sweeps.tables import MEASURED_SWEEP_RUNS

    runs = MEASURED_SWEEP_RUNS.frame(outcome.runs).with_columns(is_simulated=outcome.is_simulated)
    if output_format != "table":
        print_rows(runs, output_format)
    elif outcome.runs:
        rates = pl.Series("rate", [describe_rate(rate) for rate in runs["request_rate_per_s"]])
        print_rows(runs.select(rates, *SHOWN).rename(SHOWN))
    if outcome.runs:
        say(
            f"Landed {runs['n_requests'].sum():,} {'simulated ' * outcome.is_simulated}requests as "
            f"{runs['sweep'][0]}. `coldstart build` adds them to gold.sweep_latency."
        )
    if outcome.stopped_by:
        raise ColdstartError(f"the sweep was {STOPS[outcome.stopped_by]}")


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """By way of SIGINT, which the event loop turns into an orderly cancellation."""
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    on_terminate = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_terminate)
