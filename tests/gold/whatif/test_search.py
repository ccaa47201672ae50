from itertools import product

import numpy as np
import pytest

from gold.whatif.evaluation import figures
from gold.whatif.policies import Policy
from gold.whatif.search import Search, Space, recommended
from tests.gold.whatif.test_replay import scenario

TIMEOUTS_S = (5, 30, 120, 600)
# Six jobs of 40 s come at once, every two hours. The first worker is ready after 10 s, and others after 14.
BURSTS = scenario(np.repeat(np.arange(10) * 7200, 6), boot_s=[10], execution_s=[40])


def space(most=8, today=1):
    return Space(Policy(5, 0, today), TIMEOUTS_S, range(most + 1), range(1, most + 1))


def under(limit_s):
    return lambda row: row["wait_p95_s"] < limit_s


def test_a_queue_is_mended_by_the_fewest_workers_that_meet_the_aim():
    search = Search(BURSTS, space())
    found = search.cheapest(under(60), 3)
    assert found == [Policy(5, 0, 3), Policy(5, 0, 4), Policy(5, 0, 5)]
    # A burst is 240 s of work, and each worker adds its boot and its idle timeout.
    assert [search.row(policy)["billed_s"] for policy in found] == [2850, 3000, 3150]
    assert search.row(found[0])["wait_p95_s"] == 14 + 40


def test_a_wait_shorter_than_a_boot_takes_a_standing_worker_for_each_job():
    [found] = Search(BURSTS, space()).cheapest(under(5), 1)
    assert found.min_workers == 6


def test_where_nothing_meets_the_aim_the_nearest_is_the_quickest():
    search = Search(BURSTS, space(most=2))
    assert search.cheapest(under(60), 3) == []
    assert search.row(search.nearest())["wait_p95_s"] == 80


def test_a_longer_timeout_wins_where_it_costs_less_than_the_boots_it_spares():
    # Under a 5 s timeout, each of these pairs finds no worker and starts two.
    pairs = scenario(np.repeat(np.arange(50) * 130, 2), boot_s=[100])
    fixed = Space(Policy(5, 0, 2), TIMEOUTS_S, [0], [2])
    [found] = Search(pairs, fixed).cheapest(under(999), 1)
    assert found.idle_timeout_s > 5


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_what_trying_every_policy_finds(seed):
    random = np.random.default_rng(seed)
    arrivals_s = np.sort(
        np.repeat(random.uniform(0, 20_000, 40), 1 + seed) + random.uniform(0, 30, 40 + 40 * seed)
    )
    traffic = scenario(arrivals_s - arrivals_s[0], boot_s=[20 + 25 * seed], execution_s=[30])
    grid = space(most=5)
    every = figures(
        traffic, [grid.policy(*p) for p in product(TIMEOUTS_S, range(6), range(1, 6)) if p[1] <= p[2]]
    )
    for limit_s in (10, 45, 90, 200):
        search = Search(traffic, grid)
        costs = sorted(row["cost_per_month_usd"] for row in every if row["wait_p95_s"] < limit_s)
        found = search.cheapest(under(limit_s), 1)
        assert [search.row(policy)["cost_per_month_usd"] for policy in found] == costs[:1]
        assert len(search.tried) < len(every)


def test_with_no_aim_it_halves_a_long_wait_or_else_cuts_a_needless_cost():
    # One worker makes the last of a burst wait for 10 + 5 * 40 s, and two for 14 + 2 * 40 s.
    assert recommended(BURSTS, space(), Policy(5, 0, 1)) == Policy(5, 0, 2)
    lone = scenario(np.arange(20) * 7200, boot_s=[8])
    assert recommended(lone, space(), Policy(600, 0, 1)) == Policy(5, 0, 1)
    assert recommended(lone, space(), Policy(5, 0, 1)) is None


@pytest.mark.parametrize(("n_workers", "expected"), [(0.5, None), (2.5, 2), (4.5, 3), (9, 6)])
def test_a_budget_buys_the_shortest_wait_and_no_worker_that_does_not_shorten_it(n_workers, expected):
    # Each worker of a burst adds 15 s to its 240 s of work. With three or four, the last job waits 54 s.
    usd = 730 * BURSTS.usd_per_hour * 10 * (240 + 15 * n_workers) / BURSTS.period_s
    found = Search(BURSTS, space()).quickest(usd)
    assert found == (expected and Policy(5, 0, expected))


def test_todays_policy_stays_where_the_budget_buys_no_shorter_wait():
    today = Policy(30, 0, 4)
    assert Search(BURSTS, space(most=4)).quickest(100 * BURSTS.usd_per_hour, today) == today
