"""Made-up starts whose true change is known."""

import numpy as np

from gold.comparison.verdicts import compare

# Median seconds of a vLLM boot with its weights on disk.
BOOT = {
    "process_start": 35,
    "weights_load": 12,
    "model_setup": 3,
    "compile": 40,
    "graph_capture": 25,
    "engine_init_other": 9,
    "api_server": 4,
    "unattributed": 1,
}


def with_overall(phases):
    return {"overall": sum(phases.values()), **phases}


def boots(random, n, slower=None, phases=BOOT, digits=3):
    """Each phase varies by 15 %, on its own. The one named `slower` takes 30 % longer."""
    return with_overall(
        {
            name: (median * (1.3 if name == slower else 1) * random.lognormal(0, 0.15, n)).round(digits)
            for name, median in phases.items()
        }
    )


def long_tailed(random, n, factor=1.0):
    """Placement takes seconds on half of the starts and minutes on the rest, up to 40."""
    is_lucky = random.random(n) < 0.5
    placement = np.where(is_lucky, random.lognormal(2, 0.7, n), random.lognormal(5.3, 0.9, n)).clip(0, 2400)
    phases = {
        "placement": placement,
        "engine_boot": random.lognormal(2.7, 0.5, n),
        "other": random.lognormal(1.5, 0.3, n),
    }
    return with_overall({name: factor * seconds for name, seconds in phases.items()})


def share_of_trials(n_trials, make_a, make_b, holds, seed=0):
    """How often `holds` is true of the verdicts by phase."""
    random = np.random.default_rng(seed)
    trials = (compare(make_a(random), make_b(random)) for _ in range(n_trials))
    return sum(holds({row["phase"]: row["verdict"] for row in rows}) for rows in trials) / n_trials


def calls_any_change(verdicts):
    return bool({"slower", "faster"} & set(verdicts.values()))
