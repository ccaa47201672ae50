import json

import pytest
import yaml

from silver.pods.documents import is_from_kubectl, read_objects
from tests.silver.logs.given import server_boot, text_of
from tests.silver.pods.given import container, event, listed, pod, scale_from_zero

ITEMS = scale_from_zero()[0]


def without_kinds(kind):
    items = [{k: v for k, v in item.items() if k != "kind"} for item in ITEMS if item["kind"] == kind]
    return json.dumps({"kind": f"{kind}List", "apiVersion": "v1", "items": items})


@pytest.mark.parametrize(
    "text",
    [
        yaml.safe_dump({"apiVersion": "v1", "items": json.loads(json.dumps(ITEMS)), "kind": "List"}),
        yaml.safe_dump_all(json.loads(json.dumps(ITEMS)), explicit_start=True),
        "\n".join(json.dumps(item, indent=4) for item in ITEMS),
        "\n".join(json.dumps({"type": "ADDED", "object": item}) for item in ITEMS),
        json.dumps(ITEMS),
        "".join(map(without_kinds, ("Pod", "Event", "Node"))),
        "me@desk:~$ kubectl get pods,events,nodes -o json\n" + listed(ITEMS),
        "```json\nWarning: v1 is old\n" + listed(ITEMS).replace("    ", "\u00a0") + "\n```\n",
    ],
    ids=["yaml", "documents", "watch", "watch events", "jq", "raw lists", "prompt", "web page"],
)
def test_every_form_gives_the_same_objects(text):
    assert is_from_kubectl(text)
    assert read_objects(text).to_lines() == read_objects(listed(ITEMS)).to_lines()


def test_a_pasted_session_that_goes_on_to_a_log_is_a_log():
    table = "$ kubectl get pods\nNAME  READY  STATUS   RESTARTS  AGE\na     1/1    Running  0         5m\n"
    assert is_from_kubectl(table)
    assert not is_from_kubectl(f"{table}$ kubectl logs a\n{text_of(server_boot())}")


def test_the_newer_group_of_events_is_read_as_the_core_one():
    old = event(5, "Scheduled", "assigned")
    new = {"kind": "Event", "metadata": {}, "regarding": old["involvedObject"], "note": "assigned"}
    [read] = read_objects(listed([new])).items
    assert (read["involvedObject"], read["message"]) == (old["involvedObject"], "assigned")


def test_no_environment_value_and_no_other_kind_is_landed(coldstart, lake, tmp_path):
    env = [{"name": "GREETING", "value": "plain-1"}]
    spec = {
        "containers": [container(env=env, args=["--api-key", "plain-2"])],
        "initContainers": [{"env": env}],
    }
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": "plain-3", "copy": json.dumps(spec)}
    secret = {"kind": "Secret", "metadata": {}, "data": {"a": "plain-4"}}
    (tmp_path / "all.json").write_text(
        listed([pod(spec=spec, metadata={"annotations": annotations}), secret])
    )
    assert "Left out: Secret (1)" in coldstart("import", "all.json").output
    [landed] = [lake.read(seen).text() for seen in lake.observations()]
    assert "GREETING" in landed
    assert "plain-" not in landed
    assert "unchanged" in coldstart("import", "all.json").output


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("LAST SEEN   TYPE     REASON   OBJECT   MESSAGE\n41m   Normal   Pulled   pod/a   Done\n", "a table"),
        ("NAME   READY   STATUS    RESTARTS   AGE\na      1/1     Running   0          5m\n", "a table"),
        ("Name:             a\nNamespace:        ml\n", "`kubectl describe` output"),
        (listed(ITEMS)[:900], "Save it again"),
        ("apiVersion: v1\nitems: &a [1]\nmore: *a\n", "aliases"),
        (listed([pod(metadata={"creationTimestamp": "yesterday"})]), "'yesterday' is not a time"),
        (listed([pod(spec={"containers": "server"})]), "not as Kubernetes writes it"),
    ],
    ids=["events", "pods", "describe", "cut", "aliases", "time", "shape"],
)
def test_what_cannot_be_read_is_refused_with_the_reason(text, reason, coldstart, lake, tmp_path):
    (tmp_path / "saved").write_text(text)
    for command in ("import", "explain"):
        assert reason in coldstart(command, "saved", exit_code=1).output
    assert not lake.observations()
