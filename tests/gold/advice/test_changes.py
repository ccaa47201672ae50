"""Named changes, and what worker-vllm makes of an environment."""

import pytest

from gold.advice.changes import CHANGES, change_named
from silver.logs.engines.worker_vllm_env import flags_passed, ignored_variables, variables_for, weights_dir
from tests.gold.advice.given import advice_on, boot, config


@pytest.mark.parametrize(
    ("flags", "extra", "variables"),
    [
        ("--enforce-eager", "--seed 1", {"ENFORCE_EAGER": "true"}),
        ("--language-model-only", "", {"VLLM_EXTRA_ARGS": "--language-model-only"}),
        ("--b 2", """-O1 --a '{"x": 1}'""", {"VLLM_EXTRA_ARGS": """-O1 --a '{"x": 1}' --b 2"""}),
        ("--b 2", "--b=512 --c", {"VLLM_EXTRA_ARGS": "--b 2 --c"}),
        ("--enforce-eager", "--no-enforce-eager", {"VLLM_EXTRA_ARGS": "--enforce-eager"}),
    ],
)
def test_a_flag_goes_in_its_own_variable_or_beside_the_extra_arguments(flags, extra, variables):
    assert variables_for(flags, {"VLLM_EXTRA_ARGS": extra}) == variables


def test_only_listed_variables_and_extra_arguments_reach_vllm():
    env = {"ENFORCE_EAGER": "True", "MAX_CUDAGRAPH_CAPTURE_SIZE": "64", "VLLM_EXTRA_ARGS": "--no-a --b=1"}
    assert flags_passed(env) == {"enforce-eager": "true", "a": "false", "b": "1"}
    assert list(ignored_variables(env)) == ["MAX_CUDAGRAPH_CAPTURE_SIZE"]


def test_hf_home_alone_does_not_move_the_weights():
    assert weights_dir({"HF_HOME": "/x"}) == weights_dir({})
    assert list(ignored_variables({"HF_HOME": "/x"})) == ["HF_HOME"]
    assert weights_dir({"HF_HOME": "/x", "HUGGINGFACE_HUB_CACHE": "/y"}) == "/y"


def test_no_change_sets_a_variable_that_the_worker_ignores():
    for change in CHANGES:
        env = change.variables({}, volume_path="/runpod-volume", kv_bytes=1)
        assert not ignored_variables(env) and bool(flags_passed(env)) == bool(change.flags)


def test_a_change_is_spelled_for_the_version():
    assert change_named("fewer_graphs", "vllm", (0, 10, 2)).flags == "--cuda-graph-sizes 64"
    assert change_named("fewer_graphs", "vllm", (0, 8, 5)) is None


def test_an_ignored_variable_does_not_count_as_applied():
    env = '{"MAX_CUDAGRAPH_CAPTURE_SIZE": "64", "VLLM_EXTRA_ARGS": "--seed 1"}'
    [row] = advice_on(boot({"graph_capture": 50.0}), config(env=env))
    assert row["setting"] == "VLLM_EXTRA_ARGS=--seed 1 --max-cudagraph-capture-size 64"
    assert row["change"] == "fewer_graphs"
