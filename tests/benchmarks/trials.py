"""The figures in docs/trials.md: python -m tests.benchmarks.trials --help"""

import tempfile
from collections import Counter
from pathlib import Path
from statistics import mean

import click
from scipy.stats import binom

from bronze.lake import Lake
from gold.trials.judging import judge
from gold.trials.stopping import FIRST_CHECK
from pipelines.campaign.catalog import Catalog
from pipelines.campaign.rehearsal import rehearse
from pipelines.campaign.schedule import slots_from
from pipelines.campaign.verdicts import read_verdicts
from pipelines.emulator import Emulator
from pipelines.lake.build import build
from pipelines.trial.plan import Wanted, plan_trial
from pipelines.trial.rehearsal import stock_endpoint
from pipelines.trial.subject import Observed
from tests.gold.trials.given import TRUE_CACHE_SAVING_S, probe, side

# With the true saving of each.
CHANGES = {
    "nothing": ({"UNREAD": "1"}, 0),
    "compile_cache": ({"VLLM_CACHE_ROOT": "/runpod-volume/vllm-cache"}, TRUE_CACHE_SAVING_S),
}
# Longer than any wait for a host.
BETWEEN_STARTS_S = 4000


def staged(emulator, env, seed):
    endpoint_id = emulator.add_endpoint(gpu="NVIDIA A40", network_volume="volume")
    endpoint = stock_endpoint(endpoint_id) | {"networkVolumes": ["volume"]}
    wanted = Wanted(100, env=env, gpu="NVIDIA A40", seed=seed)
    # An endpoint in use has its weights on its volume already.
    emulator.add_traffic(endpoint_id, at_s=[0])
    emulator.clock.sleep(BETWEEN_STARTS_S)
    return endpoint_id, plan_trial(endpoint, Observed(), wanted, Catalog.built_in())


def quick_trial(env, seed):
    """The real order, verdict and stopping rule, on times from the emulator's truth: no HTTP and no lake."""
    emulator = Emulator(seed)
    endpoint_id, campaign = staged(emulator, env, seed)
    sides = {name: side([], variant.env) for name, variant in campaign.variants.items()}
    for n_done, planned in enumerate(slots_from(campaign, emulator.clock.now())[0].probes, 1):
        emulator.update_endpoint(endpoint_id, env=sides[planned.cell.variant].env)
        emulator.add_traffic(endpoint_id, at_s=[0])
        emulator.clock.sleep(BETWEEN_STARTS_S)
        job = emulator.truth.jobs[-1]
        [container] = [each for each in emulator.truth.containers if each.id == job.container_id]
        seconds = job.finished_at - container.started_at
        sides[planned.cell.variant].probes.append(probe(seconds, n_volumes=1, engine=None))
        if n_done % 2 == 0 and n_done >= 2 * FIRST_CHECK and (row := judge(*sides.values()))["is_settled"]:
            break
    return row


def whole_trial(env, seed):
    """The campaign over HTTP, with its logs parsed and the lake built at each look."""
    with Emulator(seed) as emulator, tempfile.TemporaryDirectory() as folder:
        lake, (_, campaign) = Lake.at(Path(folder)), staged(emulator, env, seed)
        rehearse(campaign, emulator, lake)
        build(lake)
        [row] = read_verdicts(lake, campaign.name)
    return row


@click.command()
@click.argument("n_trials", type=int, default=200)
@click.option("--change", type=click.Choice(list(CHANGES)), default="nothing")
@click.option("--whole", is_flag=True, help="Run each as a real campaign, at about 10 CPU seconds a trial.")
@click.option("--out", type=click.File("w"), default="-")
def main(n_trials, change, whole, out):
    env, true_s = CHANGES[change]
    rows = [(whole_trial if whole else quick_trial)(env, seed) for seed in range(n_trials)]
    verdicts, mean_s = Counter(row["verdict"] for row in rows), mean(row["saving_s"] for row in rows)
    n_covered = sum(row["saving_low_s"] <= true_s <= row["saving_high_s"] for row in rows)
    n_starts = mean(row["n_baseline"] + row["n_variant"] + row["n_set_aside"] for row in rows)
    click.echo(
        f"faster in {verdicts['faster']}, slower in {verdicts['slower']}, "
        f"truth inside {n_covered} intervals, mean estimate {mean_s:.1f} s, {n_starts:.0f} starts a trial",
        out,
    )
    if not true_s and verdicts["faster"] > binom.ppf(0.975, n_trials, 0.05):
        raise click.ClickException("false gains are over 5 %, by more than sampling error")


if __name__ == "__main__":
    main()
