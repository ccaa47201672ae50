import pytest

from tests.gold.advice.given import MISS, advice_on, boot
from tests.tables import at

FIGURES = {"saving_s": 21.0, "saving_low_s": 15.0, "saving_high_s": 27.0}


def advice_after(*trials):
    boots = [boot({"inductor": 40.0}, **MISS) for _ in range(4)]
    shared = {"campaign": "t1", "variant": "v", "remedy": "compile_cache", "endpoint_id": "e1"}
    counts = {"n_variant": 5, "n_baseline": 5, "n_variant_failed": 0, "n_baseline_failed": 0}
    rows = [
        shared | counts | {"probed_endpoint_ids": ["copy"], "last_at": at(number)} | trial
        for number, trial in enumerate(trials)
    ]
    found = advice_on(*boots, {"gold.trials": rows})
    return next((row for row in found if "compile_cache" in row["changes"]), None)


def test_a_confirmed_remedy_shows_the_saving_that_was_measured():
    row = advice_after({"verdict": "slower"}, {"verdict": "faster", "campaign": "t2", **FIGURES})
    assert (row["trial"], row["basis"], row["saving_s"], row["expected_total_s"]) == (
        "t2",
        "measured",
        21,
        84,
    )


@pytest.mark.parametrize("verdict", ["slower", "no_gain", "failed"])
def test_a_remedy_that_failed_is_withdrawn_only_where_it_was_tried(verdict):
    assert advice_after({"verdict": verdict}) is None
    for elsewhere in ({"endpoint_id": "e2"}, {"gpu_pool": "OTHER"}, {"image": "older:v0"}):
        assert advice_after({"verdict": verdict} | elsewhere)["change"] == "compile_cache"


@pytest.mark.parametrize(
    ("trial", "caveat"),
    [
        ({"verdict": "not_applied", "evidence": "No volume."}, "It was not applied in trial t1. No volume."),
        ({"verdict": "unclear", "saving_high_s": 90.0}, "it saves at most 90 s a boot"),
    ],
)
def test_a_trial_that_decided_nothing_leaves_the_advice_with_a_caveat(trial, caveat):
    row = advice_after(trial)
    assert row["trial"] is None and caveat in row["caveats"][-1]


def test_an_estimate_that_a_trial_ruled_out_gives_way():
    row = advice_after({"verdict": "unclear", "saving_s": 2.0, "saving_high_s": 9.0})
    assert (row["expected_s"], row["expected_total_s"]) == (2, 8) and "at most 9 s" in row["saving"]
