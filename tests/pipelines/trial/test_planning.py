import pytest

from bronze.errors import MisuseError
from gold.advice.changes import NAMES
from gold.trials.applied import signs_in
from pipelines.campaign.catalog import Catalog
from pipelines.campaign.file import load_campaign
from pipelines.campaign.schedule import slots_from
from pipelines.emulator import DOWNLOADING_IMAGE
from pipelines.trial.plan import Wanted, as_toml, plan_trial
from pipelines.trial.remedy import TRIABLE
from pipelines.trial.subject import Observed
from tests.pipelines.campaign.rig import OWNERS_SECRET, write_campaign
from tests.pipelines.emulator.test_settings import booted
from tests.tables import START

ENDPOINT = {"id": "abc123def456", "image": DOWNLOADING_IMAGE, "gpu": {"pools": ["ADA_24"]}}
VLLM = {"engine": "vllm", "engine_version": "0.30.0", "wrapper": "worker-vllm", "kv_cache_gib": 4.0}
COMFYUI = {"engine": "comfyui", "engine_version": None, "wrapper": None}


def planned(endpoint=(), observed=(), **wanted):
    seen = Observed(**VLLM | dict(observed))
    return plan_trial(ENDPOINT | dict(endpoint), seen, Wanted(5, **wanted), Catalog.built_in())


@pytest.mark.parametrize("name", TRIABLE)
def test_each_remedy_makes_a_campaign_file_and_shows_in_the_boots_that_have_it(name, tmp_path):
    campaign = planned(remedy=name, network_volume="v1")
    campaign = campaign.model_copy(update={"name": f"{campaign.name}-999"})
    (tmp_path / "c.toml").write_text(as_toml(campaign))
    assert load_campaign(tmp_path / "c.toml") == campaign
    env, volume = campaign.variants[name].env, set()
    booted(env, volume)
    assert False not in signs_in(booted(env, volume)[1], env, {}, attaches_volume=True).values()


def test_a_flag_is_added_to_the_endpoints_own():
    campaign = planned({"env": {"VLLM_EXTRA_ARGS": "--seed 1"}}, remedy="fewer_graphs")
    assert campaign.variants["fewer_graphs"].env == {
        "VLLM_EXTRA_ARGS": "--seed 1 --max-cudagraph-capture-size 64"
    }


def test_the_first_advice_that_is_ready_and_untried_is_the_default():
    advice = [{"changes": ["cached_model", "runai_streamer"]}, {"changes": ["compile_cache", "eager"]}]
    assert "compile_cache" in planned(observed={"advice": advice}).variants
    assert "eager" in planned(observed={"advice": advice, "tried": {"compile_cache"}}).variants


def test_each_pair_has_both_sides_in_an_order_that_the_seed_decides():
    def firsts(seed):
        [slot] = slots_from(planned(remedy="eager", seed=seed), START)
        names = [probe.cell.variant for probe in slot.probes]
        assert all({*pair} == {"baseline", "eager"} for pair in zip(names[::2], names[1::2], strict=True))
        return names[::2]

    assert firsts(0) == firsts(0) != firsts(1) and len({*firsts(0)}) == 2


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"remedy": "baked_weights"}, "it needs a new image"),
        ({"remedy": "cached_model"}, "only Runpod's console"),
        ({"remedy": "idle_timeout"}, "`coldstart whatif` prices it"),
        ({"remedy": "scaling_policy"}, "`coldstart whatif` prices it"),
        ({"remedy": "slow_pool"}, "compare `images` or `gpus`"),
        ({"remedy": "compile-cache"}, "did you mean 'compile_cache'"),
        ({}, "the lake has no advice"),
        ({"remedy": "language_model_only", "observed": {"engine_version": "0.9.2"}}, "runs vllm 0.9.2"),
        ({"remedy": "fixed_kv_cache", "observed": {"kv_cache_gib": None}}, "from a logged boot"),
        ({"remedy": "eager", "endpoint": {"env": {"ENFORCE_EAGER": "true"}}}, "already has eager"),
        ({"remedy": "eager", "env": {"A": "1"}}, "not both"),
        ({"env": {"HF_TOKEN": OWNERS_SECRET}}, "would hold a secret"),
        ({"remedy": "eager", "endpoint": {"gpu": None}}, "runs on CPUs"),
        ({"env": {"A": "1"}, "endpoint": {"image": "own:v1"}, "observed": COMFYUI}, "--input JSON"),
    ],
)
def test_what_cannot_be_tried_is_refused_with_the_way_out(given, why):
    with pytest.raises(MisuseError, match=why):
        planned(**given)


@pytest.mark.parametrize("name", sorted({*NAMES} - {*TRIABLE}))
def test_every_other_change_says_why_it_cannot_be_tried(name):
    with pytest.raises(MisuseError, match="cannot be tried this way"):
        planned(remedy=name)


@pytest.mark.parametrize(
    ("variant", "warning"),
    [
        ('{ env.VLLM_CACHE_ROOT = "/runpod-volume/c" }', "no network volume is attached"),
        ("{ env.MAX_CUDAGRAPH_CAPTURE_SIZE = 64 }", "put --max-cudagraph-capture-size 64 in VLLM_EXTRA_ARGS"),
        ('{ env.HF_HOME = "/runpod-volume/hf", network_volume = "v1" }', "HF_HOME alone does not move"),
        ('{ env.VLLM_EXTRA_ARGS = "--enforce-eager" }', "drops --seed"),
        ("{ idle_timeout_s = 60 }", "add an [idle_ladder]"),
        ('{ env.VLLM_CACHE_ROOT = "/runpod-volume/c", network_volume = "v1" }', None),
    ],
)
def test_plan_warns_of_a_variant_that_cannot_work(coldstart, tmp_path, variant, warning):
    more = f'env.VLLM_EXTRA_ARGS = "--seed 1"\nvariants.plain = {{}}\nvariants.new = {variant}'
    write_campaign(tmp_path, image=DOWNLOADING_IMAGE, more=more)
    said = coldstart("campaign", "plan", "campaign.toml").stderr
    assert (said.startswith("Warning: variant new: ") and warning in said) if warning else not said


def test_with_nothing_to_try_it_names_the_advice_and_offers_only_what_fits_the_engine():
    with pytest.raises(MisuseError, match="It advises first_job_loading") as refusal:
        planned(observed=COMFYUI | {"advice": [{"remedy": "first_job_loading", "changes": []}]})
    assert "eager" not in str(refusal.value) and "poll" not in str(refusal.value)
