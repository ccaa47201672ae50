"""The rules on boots. A second costs a tenth of a cent."""

import pytest

from tests.gold.advice.given import MISS, advice_on, boot, config, pick, requested

SAVING = ("remedy", "basis", "n_boots", "n_controls", "saving_s", "saving_total_s", "saving_usd")
BARE = {"wrapper": None, "endpoint_id": None, "worker_id": None}


def missed(seconds=28.0, **facts):
    return boot({"inductor": seconds, "compile_cache_load": 0.0}, **MISS | facts)


def test_healthy_boots_and_an_empty_lake_get_no_advice():
    assert advice_on(boot(), boot(), boot()) == advice_on() == []


def test_a_cache_that_never_hits_is_bounded_by_the_time_spent_compiling():
    [row] = advice_on(missed(20.0), missed(40.0))
    assert pick(row, *SAVING) == ("compile_cache", "upper_bound", 2, None, 30, 60, 0.06)
    assert row["setting"] == "VLLM_CACHE_ROOT=/runpod-volume/vllm-cache"
    assert row["evidence"] == (
        "Both boots missed the compile cache in /root/.cache/vllm and compiled for a median of 30 s."
    )


def test_like_boots_that_hit_measure_the_saving():
    [row] = advice_on(missed(), missed(), *(boot(endpoint_id="e2") for _ in range(3)))
    assert pick(row, "endpoint_id", *SAVING) == ("e1", "compile_cache", "measured", 2, 3, 26, 52, 0.052)


@pytest.mark.parametrize("unlike", [{"gpu": "A100"}, {"model": "other"}, {"engine_version": "0.28.0"}])
def test_unlike_boots_measure_nothing(unlike):
    [row] = advice_on(missed(), boot(endpoint_id="e2", **unlike))
    assert pick(row, "basis", "saving_s") == ("upper_bound", 28)


def test_a_hit_on_the_containers_own_disk_or_after_idling_is_no_control_for_a_volume_and_forced_starts():
    [row] = advice_on(
        requested(missed(), cold_method="forced"),
        requested(boot(endpoint_id="e2"), cold_method="idled"),
        requested(boot(endpoint_id="e3", compile_cache_dir="/root/.cache/vllm"), cold_method="forced"),
    )
    assert row["basis"] == "upper_bound"


def test_the_miss_that_fills_a_lasting_cache_is_no_fault():
    lasting = {"compile_cache_dir": "/runpod-volume/vllm-cache"}
    assert advice_on(missed(**lasting)) == []
    assert advice_on(missed(**lasting), boot(), missed(gpu="A100", **lasting)) == []


def test_a_cache_that_was_mended_gets_no_advice_but_a_rival_variant_does():
    assert advice_on(missed(), missed(), missed(), boot()) == []
    [row] = advice_on(missed(variant="plain"), boot(variant="cached"))
    assert pick(row, "basis", "saving_s") == ("measured", 26)


def test_a_cache_on_the_volume_that_still_misses_is_not_told_to_move_there():
    misses = [missed(compile_cache_dir="/runpod-volume/c") for _ in range(3)]
    [unmounted], [mounted] = advice_on(*misses), advice_on(*misses, config(network_volumes=["v"]))
    assert advice_on(*misses, config(global_volumes=["v"]))[0]["setting"] == mounted["setting"]
    assert unmounted["setting"].startswith("Attach a network volume")
    assert "the cache's key" in mounted["setting"] and mounted["n_boots"] == 2


def test_a_disabled_cache_is_turned_on():
    [row] = advice_on(missed(compile_cache_state="disabled"))
    assert row["setting"] == "Unset VLLM_DISABLE_COMPILE_CACHE"


def test_a_first_download_that_later_boots_reuse_is_no_fault():
    assert advice_on(boot({"download": 30.0}), boot({"download": 0.6})) == []


def test_an_endpoint_that_went_eager_needs_no_compile_cache():
    assert advice_on(missed(), missed(), boot(is_eager=True, compile_cache_state=None)) == []


@pytest.mark.parametrize(
    ("facts", "setting"),
    [
        ({}, "SAFETENSORS_LOAD_STRATEGY=prefetch"),
        (BARE, "--safetensors-load-strategy prefetch"),
        (BARE | {"engine_version": "0.17.1"}, "--safetensors-load-strategy eager"),
        (BARE | {"engine_version": "0.8.5"}, "--load-format fastsafetensors"),
        ({"weights_filesystem": "NFS4"}, "LOAD_FORMAT=fastsafetensors"),
        ({"load_strategy": "prefetch"}, "LOAD_FORMAT=fastsafetensors"),
        ({"ram_gib": 9.5}, "LOAD_FORMAT=fastsafetensors"),
        ({"load_format": "runai_streamer"}, "Use a smaller or quantised checkpoint"),
        (BARE | {"device": "tpu"}, "Keep the weights on a faster disk, such as local NVMe"),
    ],
)
def test_slow_storage_gets_a_setting_that_the_boot_can_use_and_lacks(facts, setting):
    [row] = advice_on(boot({"weights_read": 40.0}, **facts))
    assert pick(row, "remedy", "saving_s", "setting") == ("slow_storage", 40, setting)
    assert "at 0.40 GiB/s (about 0.5 is usual from a network volume" in row["evidence"]


def test_a_loader_is_measured_by_boots_that_used_it_and_the_streamer_warns_that_it_can_be_slower():
    slow = [boot({"weights_read": 40.0}) for _ in range(3)]
    rivals = [
        boot({"weights_read": read_s}, endpoint_id=name, load_format=name)
        for name, read_s in (("instanttensor", 10.0), *[("fastsafetensors", 39.0)] * 3)
    ]
    [row] = [row for row in advice_on(*slow, *rivals) if row["endpoint_id"] == "e1"]
    assert pick(row, "change", "basis", "expected_s", "n_controls") == ("instanttensor", "measured", 30, 1)
    assert row["changes"] == ["instanttensor", "prefetch_weights", "runai_streamer"]
    assert "Like boots that used fastsafetensors were no faster, so that is not offered." in row["caveats"]
    assert "was slower on eight GPUs" in row["alternatives"][-1]


def test_a_long_read_of_a_large_model_is_not_slow_storage():
    assert advice_on(boot({"weights_read": 100.0}, checkpoint_gib=200.0)) == []


def test_one_slow_host_is_no_reason_to_change_a_setting_but_a_lasting_slowdown_is():
    def slow():
        return boot({"weights_read": 90.0, "graph_capture": 60.0, "imports": 70.0})

    assert advice_on(boot({"imports": 9.0}), slow()) == []
    rows = advice_on(*(boot({"imports": 9.0}) for _ in range(9)), slow(), slow(), slow())
    assert {pick(row, "remedy", "n_boots") for row in rows} == {
        ("slow_storage", 3),
        ("graph_capture", 3),
        ("python_imports", 3),
    }


@pytest.mark.parametrize(
    ("facts", "setting"),
    [
        ({}, "VLLM_EXTRA_ARGS=--max-cudagraph-capture-size 64"),
        ({"capture_size": 32}, "ENFORCE_EAGER=true"),
        (BARE | {"engine_version": "0.13.0rc2.dev1"}, "--max-cudagraph-capture-size 64"),
        (BARE | {"engine_version": "0.10.2"}, "--cuda-graph-sizes 64"),
        (BARE | {"engine_version": "0.6.6"}, "--enforce-eager"),
        (BARE | {"engine": "sglang", "engine_version": None}, "--cuda-graph-max-bs 64"),
        (BARE | {"engine": "sglang", "capture_size": 8}, "--disable-cuda-graph"),
        (
            BARE | {"engine": "sglang", "capture_size": 256, "splits_graph_flags": True},
            "--cuda-graph-max-bs-decode 64",
        ),
    ],
)
def test_long_capture_gets_its_engines_own_flag_and_says_that_serving_slows(facts, setting):
    [row] = advice_on(boot({"graph_capture": 50.0}, **facts))
    assert pick(row, "remedy", "setting", "is_serving_slower") == ("graph_capture", setting, True)
    assert "slows serving" in row["caveats"][0]


def test_a_second_capture_pass_can_be_skipped_with_the_boots_own_kv_size():
    [row] = advice_on(boot({"graph_capture": 50.0}, graph_passes=2, kv_cache_gib=2.0))
    assert row["alternatives"][0].startswith("KV_CACHE_MEMORY_BYTES=2147483648.")


def test_autotuning_is_advised_only_where_it_can_be_turned_off():
    [row] = advice_on(boot({"autotune": 25.0}))
    assert pick(row, "remedy", "setting") == ("autotuning", "VLLM_EXTRA_ARGS=--no-enable-flashinfer-autotune")
    assert advice_on(boot({"autotune": 25.0}, engine_version="0.13.0")) == []
    [unknown] = advice_on(boot({"autotune": 25.0}, engine_version=None))
    assert "It needs vLLM 0.17 or later, and the log gives no version." in unknown["caveats"]


def test_encoder_profiling():
    [row] = advice_on(boot({"encoder_profile": 80.0}, **BARE))
    assert pick(row, "remedy", "setting", "saving_s") == ("encoder_profiling", "--skip-mm-profiling", 80)


def crashes(n, cause="crash_loop"):
    return [boot({"download": 30.0}, worker_id="w", cause=cause, lost_s=20.0) for _ in range(n)]


def test_a_crash_loop_loses_billed_and_unbilled_time_and_gets_no_advice_on_speed():
    [row] = advice_on(*crashes(3))
    assert pick(row, "remedy", "saving_total_s", "saving_billed_s", "saving_usd") == (
        "crash_loop",
        60,
        54,
        0.054,
    )
    assert row["setting"].startswith("Set the endpoint's minCudaVersion")
    [row] = advice_on(*crashes(3, "kv_cache_too_small"))
    assert row["setting"] == "Lower MAX_MODEL_LEN, or raise GPU_MEMORY_UTILIZATION"


def test_two_failures_or_a_loop_long_past_are_no_crash_loop():
    assert advice_on(*crashes(2), boot(worker_id="w"), *crashes(1)) == []
    assert advice_on(*crashes(3), *(boot() for _ in range(50))) == []


def test_remedies_are_ranked_by_the_saving_to_expect_and_name_those_they_overlap():
    rows = advice_on(boot({"download": 15.0, "weights_read": 48.0, "inductor": 38.0}, **MISS))
    # Three quarters of 40 s; half the way from 48 s to 16 GiB at 1 GiB/s; and the whole download.
    assert [pick(row, "rank", "remedy", "expected_s", "saving_s", "overlaps") for row in rows] == [
        (1, "compile_cache", 30, 40, []),
        (2, "slow_storage", 16, 48, ["weights_download"]),
        (3, "weights_download", 15, 15, ["slow_storage"]),
    ]
    assert rows[0]["saving"].startswith("Expect about 30 s less, since a hit saved")


def test_boots_with_no_endpoint_are_advised_by_engine_and_model_and_have_no_price():
    rows = advice_on(*(missed(model=model, usd_per_hour=None, **BARE) for model in ("{a}", "b")))
    assert [pick(row, "subject", "endpoint_id", "saving_usd") for row in rows] == [
        ("vllm b", None, None),
        ("vllm {a}", None, None),
    ]
