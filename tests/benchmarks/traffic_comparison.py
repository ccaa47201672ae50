"""The figures on real traffic in docs/compare.md: python -m tests.benchmarks.traffic_comparison [TRIALS]"""

import sys
from collections import Counter

import numpy as np
from scipy.stats import mannwhitneyu

from gold.comparison.traffic import USUAL
from tests.gold.comparison.bursty import SHAPES, calls_a_change, requests


def main(n_trials=1000):
    for seed, (title, shape) in enumerate(SHAPES.items()):
        random, counts = np.random.default_rng(seed), Counter()
        for _ in range(n_trials):
            a, b = requests(random, shape), requests(random, shape)
            counts["any of five"] += calls_a_change(a, b, USUAL)
            for name in USUAL:
                counts[name] += calls_a_change(a, b, [name])
            counts["as if independent"] += mannwhitneyu(a["wait_s"], b["wait_s"]).pvalue < 0.05
            counts["doubling found"] += calls_a_change(a, requests(random, shape, 2), ["wait"])
        print(f"{title}: {', '.join(f'{name} {n / n_trials:.1%}' for name, n in counts.items())}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
