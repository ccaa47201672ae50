"""Real pods, against their model-labelled key."""

import json
import re
from datetime import datetime

import pytest

from silver.pods.documents import read_objects
from silver.pods.objects import records_in
from silver.pods.starts import join
from tests.silver.pods.given import listed

COLUMNS = {"image_already_present": "is_image_present", "pod_ready_at": "ready_at"}


@pytest.fixture
def corpus(shared):
    return shared / "corpus" / "kubernetes"


def key_of(corpus, prefix):
    keys = map(json.loads, (corpus / "expected.jsonl").read_text().splitlines())
    return {key["pod"]: key for key in keys if prefix in str(key["file"])}


def replayed(table):
    """The table names no object. A pod's rows are those that name it, and the kubelet's that follow them."""
    events, created, placed = [], [], None
    for line in table.splitlines()[1:]:
        at, _, reason, _, message = line.split(None, 4)
        about = {"kind": "Pod", "name": placed}
        if reason == "SuccessfulCreate":
            created.append(message.split()[-1])
            about = {"kind": "ReplicaSet", "name": created[-1].rpartition("-")[0]}
        elif reason == "Scheduled":
            placed = about["name"] = re.search(r"/(\S+) to", message)[1]
        elif reason == "FailedScheduling" or "ScaleUp" in reason:
            about["name"] = created[0]
        elif reason not in ("Pulling", "Pulled", "Created", "Started", "Unhealthy"):
            continue
        told = {"reason": reason, "message": message, "firstTimestamp": at, "involvedObject": about}
        events.append({"kind": "Event", "metadata": {"uid": str(len(events))}} | told)
    return listed(events)


def test_the_gke_pod_is_split_as_it_was_measured(corpus, coldstart, tmp_path):
    (tmp_path / "events.json").write_text(replayed((corpus / "gke-keda-t4.events.txt").read_text()))
    [boot] = json.loads(coldstart("explain", "events.json", corpus / "gke-keda-t4.vllm.log", "--json").stdout)
    pod = boot["pod"]
    assert (pod["pod"], pod["endpoint_id"]) == ("vllm-5596dcdf9-nh74l", "vllm")
    to_container_s = pod["pull_wait_s"] + pod["init_containers_s"] + pod["pod_setup_s"]
    split = (pod["node_wait_s"], to_container_s, pod["container_start_s"], boot["start_to_ready_s"])
    assert split == pytest.approx((512, 18, 42, 94), abs=1)
    assert (pod["image_pull_s"], pod["image_bytes"], pod["n_failed_scale_ups"]) == (7.23, 9577341348, 1)


def test_the_openshift_pods_match_their_key(corpus):
    lines = b"".join(read_objects(file.read_text()).to_lines() for file in corpus.glob("openshift-cpu.*"))
    pods = {pod["pod"]: pod for pod in join(records_in(lines.splitlines(), "cluster"), ()).pods}
    keys = key_of(corpus, "openshift")
    assert {name for name, pod in pods.items() if pod["is_counted"]} == set(keys)
    for name, key in keys.items():
        for field in key.keys() - {"file", "notes", "created_to_scheduled_s", "created_to_started_s"}:
            wanted = (
                datetime.fromisoformat(key[field]) if field.endswith("_at") and key[field] else key[field]
            )
            assert pods[name][COLUMNS.get(field, field)] == wanted, (name, field)


def test_real_tables_and_descriptions_get_the_command_to_run(corpus, coldstart):
    for file in [*corpus.glob("*.events.txt"), *corpus.glob("*.describe.txt")]:
        assert "kubectl get pods,events -o json" in coldstart("import", file, exit_code=1).output
