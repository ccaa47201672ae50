"""Which set-ups are tied for first."""

from itertools import combinations

import numpy as np
import pytest

from gold.comparison.ties import Waits, chance_if_alike
from gold.fastest_setups import FASTEST_SETUPS, fastest_setups
from pipelines.lake import catalog
from tests.gold.given import abandoned, request

POOLS = ("ADA_24", "ADA_80_PRO", "AMPERE_48", "AMPERE_80")


def boots(delays_s, **facts):
    return [request(float(delay_s), **facts) for delay_s in delays_s]


def ranks_of(rows):
    requests = catalog.tables()["silver.requests"].frame(rows).lazy()
    return fastest_setups({"silver.requests": requests})[FASTEST_SETUPS.name].sort("delay_p50_s")


def standings(rows):
    return {(row["image"], row["gpu_pool"]): row["standing"] for row in ranks_of(rows).to_dicts()}


def waits(ended, given_up=()):
    return Waits(np.array(ended, float), np.array(given_up, float))


def test_the_p_value_is_near_the_share_of_all_shuffles_that_are_as_extreme():
    a, b = [1, 2, 3, 5, 6, 9, 11], [4, 7, 8, 10, 12, 13, 14]
    sums = [sum(chosen) for chosen in combinations(a + b, 7)]
    exact = sum(total >= sum(b) for total in sums) / len(sums)
    assert chance_if_alike([(waits(a), waits(b))]) == pytest.approx(exact, abs=0.005)


def test_a_wait_that_was_given_up_is_longer_only_than_those_that_it_outlasted():
    quick = waits([10, 11, 12, 13, 14, 15])
    assert chance_if_alike([(quick, waits([16], [900] * 5))]) < 0.01
    assert chance_if_alike([(quick, waits([16], [2] * 5))]) > 0.05


def test_like_pools_seldom_get_a_loser_however_many_are_compared():
    random = np.random.default_rng(1)
    rows = [
        row
        for contest in range(40)
        for pool in POOLS
        for row in boots(random.lognormal(4, 1, 10), gpu_pool=pool, model=f"m{contest}")
    ]
    # Five in a hundred are promised. Twelve tests at 5 % each would find one in about 14 of the 40.
    assert ranks_of(rows).filter(standing="slower")["model"].n_unique() <= 3


def test_an_image_that_leads_on_every_pool_wins_though_no_one_pool_shows_it():
    def on(pools):
        quick, slow = [10, 20, 30, 55, 72], [50, 60, 70, 80, 90]
        images = (("lean", quick), ("fat", slow))
        return [row for pool in pools for name, s in images for row in boots(s, image=name, gpu_pool=pool)]

    assert standings(on(POOLS)) == {
        (image, pool): standing
        for pool in POOLS
        for image, standing in (("lean", "first"), ("fat", "slower"))
    }
    assert set(standings(on(POOLS[:1])).values()) == {"first"}


def test_an_image_is_not_ruled_out_on_a_pool_where_it_leads():
    rows = [row for pool in POOLS for row in boots(range(30, 40), image="lean", gpu_pool=pool)]
    rows += [row for pool in POOLS[1:] for row in boots(range(90, 100), image="fat", gpu_pool=pool)]
    rows += boots(range(29, 39), image="fat", gpu_pool=POOLS[0])
    assert [key for key, found in standings(rows).items() if key[0] == "fat" and found == "first"] == [
        ("fat", POOLS[0])
    ]


def test_abandoned_probes_count_against_a_pool():
    rows = boots(range(20, 32)) + boots(range(24, 29), gpu_pool="AMPERE_80")
    assert set(standings(rows).values()) == {"first"}
    rows += [abandoned(900.0, gpu_pool="AMPERE_80") for _ in range(12)]
    assert standings(rows)["app:1", "AMPERE_80"] == "slower"


def test_the_starts_that_it_asks_for_do_settle_a_tie():
    def rows(times):
        return boots([10, 20, 30, 40, 50, 60] * times) + boots([25, 35, 45, 55, 65, 75] * times, gpu_pool="X")

    n_more = ranks_of(rows(1))["n_more_needed"][1]
    assert 6 < n_more < 60
    assert standings(rows(1 + -(-n_more // 6)))["app:1", "X"] == "slower"


def test_a_few_boots_and_unlike_work_are_not_ranked():
    assert standings(boots(range(10, 20)) + boots([900], gpu_pool="X")) == {
        ("app:1", "ADA_24"): "not_compared",
        ("app:1", "X"): "too_few",
    }
    real = {"intent": None, "model": None, "image": None}
    rows = boots(range(10, 20), **real) + boots(range(90, 100), gpu_pool="X", endpoint_id="e2", **real)
    assert set(standings(rows).values()) == {"not_compared"}
