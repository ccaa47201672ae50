import json

import numpy as np
import pytest

from gold.trials import wording
from gold.trials.judging import judge
from gold.trials.stopping import LOOKS, may_stop, saving
from tests.gold.trials.given import probe, probes, side

BASELINE = side(probes([100, 101, 102, 103, 104], weights_download_s=20))
QUICK = [70, 71, 72, 73, 74]
CACHE = {"VLLM_CACHE_ROOT": "/runpod-volume/cache"}
HIT, MISS = ({"compile_cache_state": state, "n_volumes": 1} for state in ("hit", "miss"))


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        # With five a side, the interval runs from the closest pair to the farthest.
        (QUICK, ("faster", 30, 26, 34, True)),
        ([130, 131, 132, 133, 134], ("slower", -30, -34, -26, True)),
        ([100, 101, 102, 103, 104], ("no_gain", 0, -4, 4, True)),
        ([70, 71, 72, 73, 100], ("unclear", 30, 0, 34, False)),
        (QUICK[:4], ("unclear", 30.5, None, None, False)),
    ],
)
def test_the_verdict_follows_the_interval(seconds, expected):
    row = judge(BASELINE, side(probes(seconds), {"OTHER": "1"}))
    names = ("verdict", "saving_s", "saving_low_s", "saving_high_s", "is_settled")
    assert tuple(row[name] for name in names) == expected


def test_the_boot_that_fills_a_cache_is_set_aside_and_a_later_miss_is_not():
    rows = [probe(500, **MISS), *probes(QUICK, **HIT), probe(99, **MISS)]
    tried = side(rows, CACHE, network_volume="v1")
    row = judge(BASELINE, tried)
    assert (row["n_set_aside"], row["n_variant"], row["variant_p50_s"]) == (1, 6, 72.5)
    assert row["evidence"] == "5 of 6 boots hit the compile cache."
    # worker-vllm keeps its weights on any volume that it is given.
    assert "weights were read from it" in " ".join(wording.caveats(row, BASELINE, tried))


@pytest.mark.parametrize(
    ("tried", "why"),
    [
        (side(probes([9, *QUICK], compile_cache_state="miss"), CACHE), "no network volume is attached"),
        (side(probes([9, *QUICK], **MISS), CACHE, network_volume="v1"), "5 of 5 boots missed the compile"),
        (side(probes(QUICK), {"MAX_CUDAGRAPH_CAPTURE_SIZE": "64"}), "--max-cudagraph-capture-size 64 in"),
        (side(probes(QUICK, weights_download_s=20), {"HF_HOME": "/models"}), "HF_HOME alone does not move"),
        (side(probes(QUICK, is_eager=False), {"ENFORCE_EAGER": "true"}), "did not have eager mode"),
        (side(probes([None] * 2, cause="settings"), CACHE, network_volume="typo"), "did not accept"),
    ],
)
def test_a_change_that_did_not_take_effect_has_no_saving_however_fast_its_boots(tried, why):
    row = judge(BASELINE, tried)
    assert (row["verdict"], row["saving_s"], row["is_settled"]) == ("not_applied", None, True)
    assert why in wording.finding(row, tried)


def test_a_flag_that_the_endpoint_already_had_is_no_sign_of_the_change():
    baseline = side(probes([100] * 5, env=json.dumps({"VLLM_EXTRA_ARGS": "--max-model-len 4096"})))
    tried = side(probes(QUICK, context_tokens=4096), {"VLLM_EXTRA_ARGS": "--max-model-len 4096 --other"})
    row = judge(baseline, tried)
    assert row["is_applied"] is None
    assert [*wording.caveats(row, baseline, tried)] == [
        "The logs cannot show whether this change took effect."
    ]


@pytest.mark.parametrize(
    ("cause", "of_baseline", "verdict"),
    [
        ("crash_loop", None, "failed"),
        ("job_failed", None, "failed"),
        ("crash_loop", "crash_loop", "unclear"),
        ("abandoned", None, "unclear"),
        ("no_container", None, "unclear"),
    ],
)
def test_only_a_change_that_alone_breaks_starts_has_failed(cause, of_baseline, verdict):
    baseline = side([probe(100), probe(None if of_baseline else 100, cause=of_baseline)])
    assert judge(baseline, side(probes([None] * 2, cause=cause), {"OTHER": "1"}))["verdict"] == verdict


def test_forced_starts_do_not_test_an_idle_timeout():
    assert judge(BASELINE, side(probes(QUICK), idle_timeout_s=60.0))["verdict"] == "not_tested"


def test_looking_again_and_again_raises_few_false_alarms():
    random, verdicts = np.random.default_rng(0), []
    for _ in range(400):
        before, after = (list(random.lognormal(4.7, 0.3, LOOKS[-1])) for _ in range(2))
        looks = ((n, saving(before[:n], after[:n], is_sequential=True).verdict) for n in range(1, 21))
        verdicts.append(next(verdict for n, verdict in looks if may_stop(verdict, n)))
    assert 0 < verdicts.count("faster") + verdicts.count("slower") <= 0.05 * 400
