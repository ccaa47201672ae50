"""A small campaign on an emulated account, a way to kill its runner, and what must hold afterwards."""

import json
import math
import random
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from bronze.lake import Lake
from bronze.observation import Kind
from bronze.runpod.transport import Transport
from bronze.storage import LocalStorage
from pipelines.campaign.file import Campaign
from pipelines.campaign.journal import read_history
from pipelines.campaign.recovery import stop
from pipelines.campaign.rehearsal import emulated_account
from pipelines.campaign.runner import run_campaign
from pipelines.emulator import LEAN_IMAGE, Emulator, Image, Rules

OWNERS_SECRET = "-".join(["owners", "own", "phrase"])
QUICK_IMAGE = "example/quick:v1"
IMAGES = {QUICK_IMAGE: Image("lean", "1.0.0", size_gb=1, cached_chance=1, has_weights=True, concurrency=1)}
ORIGIN = "campaign/trial"


def campaign(**changes):
    return Campaign.model_validate(
        {
            "name": "trial",
            "budget_usd": 2,
            "gpus": ["NVIDIA A40"],
            "images": [QUICK_IMAGE],
            "cold_starts_per_cell": 1,
            "min_cuda_version": "13.0",
            "env": {"MODEL_NAME": "tiny-1b", "ADDED": "1"},
        }
        | changes
    )


def write_campaign(folder, endpoint_id=None, *, name="trial", image=QUICK_IMAGE, more=""):
    (folder / "campaign.toml").write_text(
        f'name = "{name}"\nbudget_usd = 5\ngpus = "A40"\nimages = "{image}"\ncold_starts_per_cell = 1\n'
        f'min_cuda_version = "13.0"\n{more}\n' + (f'endpoint.id = "{endpoint_id}"\n' if endpoint_id else "")
    )


def landed(lake, kind):
    texts = (lake.read(observation).text() for observation in lake.observations([kind]))
    return [json.loads(line) for text in texts for line in text.splitlines()]


def all_landed_text(lake):
    return "".join(lake.read(observation).text() for observation in lake.observations())


class Rig:
    """An account with a bystander, and an endpoint that may be borrowed."""

    def __init__(self, emulator, folder):
        self.emulator, self.truth, self.lake = emulator, emulator.truth, Lake.at(folder)
        self.bystander = emulator.add_endpoint("coldstart-trial")
        self.owned = emulator.add_endpoint(
            "owned",
            gpu="NVIDIA L4",
            image=LEAN_IMAGE,
            flashboot=True,
            max_workers=2,
            idle_timeout_s=30,
            env={"MODEL_NAME": "theirs-1b", "DB_PASSWORD": OWNERS_SECRET},
        )
        self.before = emulator.endpoints()

    def campaign(self, kind="created", **changes):
        return campaign(**({"endpoint": {"id": self.owned}} if kind == "borrowed" else {}), **changes)

    def account(self):
        return emulated_account(self.emulator)

    def run(self, plan, runner=run_campaign, *args, **options):
        with self.account() as account:
            return runner(plan, self.lake, account, *args, **options)

    def stop(self, origin=ORIGIN):
        with self.account() as account:
            stop(self.lake, account, origin)

    def requests(self):
        return landed(self.lake, Kind.REQUESTS)

    def assert_left_as_found(self):
        assert self.emulator.running_workers() == []
        assert self.emulator.endpoints() == self.before
        assert all(job.is_finished for job in self.truth.jobs)
        assert [call.path for call in self.truth.calls if self.bystander in call.path] == []

    def assert_safe(self, plan):
        self.assert_left_as_found()
        assert set(self.truth.submissions().values()) <= {1}
        history, requests = read_history(self.lake, ORIGIN), self.requests()
        assert (history.lease, history.open_probe) == (None, None)
        assert self.truth.bill_usd() <= history.spent_usd <= plan.budget_usd
        # Each job that was made is on record, once.
        attempts = [(row["probe_id"], row["intent"]) for row in requests]
        assert len(set(attempts)) == len(attempts) >= sum(j.route == "run" for j in self.truth.jobs)
        done = [r["probe_id"] for r in landed(self.lake, Kind.CAMPAIGN_JOURNAL) if r.get("is_done")]
        assert len(set(done)) == len(done)
        assert OWNERS_SECRET not in all_landed_text(self.lake)


@contextmanager
def rigged(folder, seed=1, **rules):
    with Emulator(seed, images=IMAGES, rules=Rules(**rules)) as emulator:
        emulator.faults.hang_s = 0.01
        yield Rig(emulator, folder)


class Killed(BaseException):
    pass


class Fuse:
    """Counts steps. Once it has blown, no call and no write gets through, as after `kill -9`."""

    def __init__(self, blow_at=math.inf, error=Killed):
        self.steps, self._blow_at, self._error = [], blow_at, error

    def step(self, name):
        self.steps.append(name)
        n_past = len(self.steps) - 1 - self._blow_at
        if n_past == 0 or (n_past > 0 and self._error is Killed):
            raise self._error

    def around(self, name, action, has_effect=True):
        self.step(f"before {name}")
        try:
            return action()
        finally:
            # Dying after a read is dying before whatever comes next.
            if has_effect:
                self.step(f"after {name}")


def run_fused(rig, fuse, action):
    """Calls `action(lake, account)` with every call and every ledger entry behind the fuse."""

    class FusedTransport(Transport):
        def call(self, method, host, path, **options):
            call = super().call
            return fuse.around(
                f"{method} {path}", lambda: call(method, host, path, **options), method != "GET"
            )

    class FusedStorage(LocalStorage):
        def put_if_absent(self, key, content):
            put = super().put_if_absent
            return fuse.around(key, lambda: put(key, content))

    emulator = rig.emulator
    transport = FusedTransport(
        emulator.api_url, emulator.jobs_url, emulator.api_key, emulator.clock, is_direct=True
    )
    with closing(transport), rig.account() as account:
        action(Lake(FusedStorage(rig.lake.storage.root)), replace(account, transport=transport))


def campaign_steps(folder, kind):
    with rigged(folder) as rig:
        run_fused(rig, fuse := Fuse(), lambda lake, account: run_campaign(rig.campaign(kind), lake, account))
        assert [row["status"] for row in rig.requests()] == ["COMPLETED", "COMPLETED"]
        return fuse.steps


def kill_at_every_step(folder, kind):
    steps = campaign_steps(folder / "whole", kind)
    assert len(steps) > 50
    for index, step in enumerate(steps):
        # Dying between two reads of the account is dying before the first. A job's wait passes in its polls.
        if all(each.startswith("before GET") and "/status/" not in each for each in (steps[index - 1], step)):
            continue
        dice = random.Random(f"{kind}/{index}")
        with rigged(folder / str(index)) as rig:
            plan = rig.campaign(kind, budget_usd=0.45)
            with pytest.raises(Killed):
                run_fused(rig, Fuse(index), lambda lake, account: run_campaign(plan, lake, account))  # noqa: B023
            rig.emulator.clock.sleep(dice.choice([0, 20, 300, 7200]))
            try:
                if dice.random() < 0.5:
                    rig.stop()
                    rig.assert_left_as_found()
                assert rig.run(plan).n_finished == 1
                rig.assert_safe(plan)
            except Exception as error:
                error.add_note(f"killed at step {index}, {step}")
                raise
