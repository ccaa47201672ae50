"""ComfyUI and a plain handler, only watched, against the emulator's truth."""

from statistics import median

import pytest

from bronze.lake import Lake
from bronze.runpod.watcher import watch
from pipelines.emulator import COMFYUI_IMAGE, HANDLER_IMAGE, Emulator
from pipelines.lake.build import build
from pipelines.lake.reader import query
from tests.benchmarks.watching import WAITS
from tests.bronze.runpod.emulated import reader_for

IMAGES = COMFYUI_IMAGE, HANDLER_IMAGE
GOOD_S, BROKEN_S = 2100, 330


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    lake = Lake.at(tmp_path_factory.mktemp("workloads") / "lake")
    with Emulator(3) as emulator:
        endpoints = [emulator.add_endpoint(image[8:-3], image=image, max_workers=1) for image in IMAGES]
        for endpoint_id in endpoints:
            arrivals = [at + gap for at in range(10, GOOD_S - 250, 300) for gap in (0, 1, 2)]
            emulator.add_traffic(endpoint_id, at_s=[*arrivals, GOOD_S + 30])
        watch(lake, reader_for(emulator), duration_s=GOOD_S, waits=WAITS)
        for endpoint_id in endpoints:
            emulator.faults.break_workers("engine", endpoint_id)
        watch(lake, reader_for(emulator), duration_s=BROKEN_S, waits=WAITS)
    build(lake)
    return lake, emulator.truth


def rows(lake, table, image):
    return [row for row in query(lake, f"from gold.{table}").to_dicts() if row["image"] == image]


def containers(truth, image):
    return [container for container in truth.containers if container.image == image]


@pytest.mark.parametrize("image", IMAGES)
def test_boots_and_their_first_jobs_match_the_truth(watched, image):
    lake, truth = watched
    served = [container for container in containers(truth, image) if container.serving_at]
    pools = rows(lake, "boots_by_pool", image)

    assert sum(row["n_ready"] for row in pools) == len(served) >= 6
    for row in pools:
        here = [container for container in served if container.data_center == row["data_center"]]
        if here:
            true_s = median(container.serving_at - container.started_at for container in here)
            assert row["container_to_ready_p50_s"] == pytest.approx(true_s, abs=1)
            true_load_s = median(container.first_job_load_s for container in served)
            assert row["first_job_excess_low_s"] <= true_load_s <= row["first_job_excess_high_s"]
            assert row["first_job_excess_s"] == pytest.approx(true_load_s, rel=0.1)
            # A start is billed by the second, so the first job's load adds to its cost in proportion.
            added = row["cold_start_cost_usd_p50"] / row["billable_cost_usd_p50"] - 1
            assert added == pytest.approx(true_load_s / true_s, rel=0.25)


def test_comfyui_s_phases_match_the_truth(watched):
    lake, truth = watched
    true_s = [
        sum(seconds for step, seconds in container.phases.items() if step != "http_start")
        for container in containers(truth, COMFYUI_IMAGE)
        if container.serving_at
    ]
    read_s = [
        row["seconds"]
        for row in rows(lake, "boot_anatomy", COMFYUI_IMAGE)
        if (row["engine"], row["outcome"], row["phase"]) == ("worker-comfyui", "ready", "process_start")
    ]
    assert sorted(read_s) == pytest.approx(sorted(true_s), abs=0.1)


def test_a_handler_s_silent_imports_are_given_no_name(watched):
    lake, truth = watched
    true_s = [sum(each.phases.values()) for each in containers(truth, HANDLER_IMAGE) if each.serving_at]
    read_s = [
        row["seconds"]
        for row in rows(lake, "boot_anatomy", HANDLER_IMAGE)
        if (row["engine"], row["outcome"], row["phase"]) == ("handler", "ready", "unattributed")
    ]
    assert sorted(read_s) == pytest.approx(sorted(true_s), abs=0.1)


@pytest.mark.parametrize(("image", "error"), [(COMFYUI_IMAGE, "torchsde"), (HANDLER_IMAGE, "MODEL_PATH")])
def test_crashes_are_counted_with_their_error(watched, image, error):
    lake, truth = watched
    [row] = rows(lake, "boot_failures", image)
    assert row["n_failures"] == sum(bool(each.failure) for each in containers(truth, image)) >= 3
    assert error in row["message"]
