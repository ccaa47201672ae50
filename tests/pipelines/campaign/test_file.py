from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipelines.campaign.catalog import Catalog
from pipelines.campaign.schedule import slots_from
from tests.pipelines.campaign.rig import campaign

START = datetime(2027, 1, 4, tzinfo=UTC)
TOKEN = "hf_" + "aB3" * 12


@given(st.integers(1, 9), st.sampled_from([1, 2, 4, 6]), st.integers(1, 3), st.integers())
def test_cells_are_spread_evenly_over_slots(n, slots_per_day, days, seed):
    schedule = {"slots_per_day": slots_per_day, "days": days}
    plan = campaign(
        gpus=["A40", "L4", "4090"],
        flashboot=[False, True],
        cold_starts_per_cell=n,
        schedule=schedule,
        seed=seed,
    )
    slots = slots_from(plan, START)
    counts = [Counter(probe.cell for probe in slot.probes) for slot in slots]
    totals = sum(counts, Counter())
    assert list(totals.values()) == [n] * 6
    for spread in [
        [count.total() for count in counts],
        *([count[cell] for count in counts] for cell in totals),
    ]:
        assert max(spread) - min(spread) <= 1
    assert len({probe.id for slot in slots for probe in slot.probes}) == 6 * n


def test_the_order_is_shuffled_by_the_seed_alone():
    def order(seed):
        [slot] = slots_from(campaign(gpus=["A40", "L4", "4090"], cold_starts_per_cell=4, seed=seed), START)
        return [probe.cell.gpu for probe in slot.probes]

    assert order(1) == order(1) != order(2)


@pytest.mark.parametrize(
    ("gpu", "pin"),
    [
        ("a40", ("AMPERE_48", ["NVIDIA RTX A6000"])),
        ("AMPERE_48", ("AMPERE_48", [])),
        ("A100", ("AMPERE_80", [])),
        (
            "L40",
            ("ADA_48_PRO", ["NVIDIA L40S", "NVIDIA RTX 6000 Ada Generation", "NVIDIA RTX PRO 6000 MIG 48GB"]),
        ),
    ],
)
def test_a_card_is_pinned_by_excluding_the_rest_of_its_pool(gpu, pin):
    assert Catalog.built_in().pin(gpu) == pin


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("budget_usd = 5.00", "", "budget_usd: Field required"),
        ("budget_usd = 5.00", "budget_usd = inf", "budget_usd"),
        ("warm_jobs", "warm_job", "job: unknown key 'warm_job'; did you mean 'warm_jobs'?"),
        ('["off"]', '["of"]', "flashboot[1]: 'of' is not valid; did you mean 'off'?"),
        (
            '"NVIDIA A40"',
            '"NVIDIA A41"',
            "gpus: 'NVIDIA A41' is not in the catalog; did you mean 'NVIDIA A40'?",
        ),
        ('"NVIDIA A40"', '"4090"', "are the same GPU"),
        ('"13.0"', "13.0", "min_cuda_version: must be a version in quotes"),
        ("slots_per_day = 4", "slots_per_day = 5", "slots_per_day must divide"),
        ("[15, 60, 300]", "[5]", "idle_ladder.gaps_s: each must exceed"),
        ("[env]", f'[env]\nHF_TOKEN = "{TOKEN}"', "HF_TOKEN looks like a secret"),
    ],
)
def test_a_mistake_names_its_key(coldstart, tmp_path, right, wrong, message):
    template = coldstart("campaign", "init").stdout
    assert right in template
    (tmp_path / "campaign.toml").write_text(template.replace(right, wrong))
    result = coldstart("campaign", "plan", "campaign.toml", exit_code=2)
    assert message in result.stderr and TOKEN not in result.output
