import polars as pl

from gold.comparison.cautions import cautions
from gold.comparison.samples import FACTS


def side(name, host_states, overall=100.0):
    rows = [
        dict.fromkeys(FACTS, "same") | {"sample_id": f"{name}{i}", "host_state": state, "overall": overall}
        for i, state in enumerate(host_states)
    ]
    return pl.DataFrame(rows, schema_overrides={"overall": pl.Float64})


def test_a_different_mix_of_host_states_is_told_and_a_like_one_is_not():
    mixed = side("a", ["image_pulled", "known_worker"])
    assert cautions(mixed, side("b", ["known_worker", "image_pulled"] * 3)) == []
    [told] = cautions(mixed, side("b", ["known_worker"] * 4))
    assert "host state (A: image_pulled ×1, known_worker ×1; B: known_worker ×4)" in told


def test_starts_left_out_and_starts_on_both_sides_are_told():
    both = side("a", ["known_worker"] * 2)
    left_out, shared = cautions(both, pl.concat([both, side("b", ["known_worker"], None)]))
    assert left_out.startswith("B leaves out 1 of 3")
    assert shared.endswith(": 2.")
