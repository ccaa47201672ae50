"""The emulator, as tests, the demo and rehearsals use it."""

import copy
import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Self

from pipelines.emulator.account import Account
from pipelines.emulator.hardware import CARDS
from pipelines.emulator.images import DOWNLOADING_IMAGE, Image
from pipelines.emulator.keys import API_KEY, GRANTS, Key, key_of
from pipelines.emulator.problem import Json
from pipelines.emulator.rules import Rules
from pipelines.emulator.timeline import SimulatedClock
from pipelines.emulator.traffic import poisson_arrivals, send_traffic
from pipelines.emulator.web.gateway import Gateway
from pipelines.emulator.web.server import Server
from pipelines.emulator.web.site import Site
from pipelines.emulator.webhooks import loopback_target
from pipelines.emulator.world import World

DEFAULT_START = datetime(2026, 10, 19, tzinfo=UTC)


class Emulator:
    """A simulated account. It serves HTTP inside a `with` block; all else works outside one too."""

    api_key = API_KEY

    def __init__(
        self,
        seed: int = 0,
        *,
        speed: float | None = None,
        start: datetime = DEFAULT_START,
        rules: Rules | None = None,
        images: Mapping[str, Image] | None = None,
        host: str = "127.0.0.1",
        port: int = 0,
    ) -> None:
        if start.tzinfo is None:
            raise ValueError("start needs a time zone")
        self._world = World(seed, start.timestamp(), rules or Rules(), images or {})
        self._account = Account(self._world)
        self._address = host, port
        self._server: Server | None = None
        self._n_traffic_sources = 0
        self.clock = SimulatedClock(self._world.timeline, speed)
        self.truth = self._world.truth
        self.faults = self._world.faults

    def __enter__(self) -> Self:
        self._server = Server(*self._address)
        site = self._site = Site(self._account, self.clock, self._server)
        self._server.start(Gateway(site), background=site.keep_time)
        self.clock.after_step = site.flush_streams
        return self

    def __exit__(self, *_: object) -> None:
        self.clock.after_step = lambda: None
        if self._server:
            self._server.stop()

    @property
    def api_url(self) -> str:
        return self._url("/api/v2")

    @property
    def jobs_url(self) -> str:
        return self._url("/jobs/v2")

    @property
    def load_balancer_url(self) -> str:
        return self._url("/lb/{endpoint_id}")

    @property
    def clock_url(self) -> str:
        return self._url("/control/clock")

    @property
    def environment(self) -> dict[str, str]:
        """The settings that point `coldstart` here."""
        return {
            "RUNPOD_API_KEY": self.api_key,
            "COLDSTART_API_URL": self.api_url,
            "COLDSTART_JOBS_URL": self.jobs_url,
            "COLDSTART_LOAD_BALANCER_URL": self.load_balancer_url,
        }

    def add_endpoint(
        self,
        name: str = "emulated",
        *,
        gpu: str = "ADA_24",
        image: str = DOWNLOADING_IMAGE,
        flashboot: bool = False,
        min_workers: int = 0,
        max_workers: int = 1,
        idle_timeout_s: int = 5,
        env: Mapping[str, str] | None = None,
        network_volume: str | None = None,
        load_balancer: bool = False,
        built_images: Iterable[str] = (),
        **fields: Any,
    ) -> str:
        """`gpu` is a pool, or a card to pin. `fields` replace parts of the API's own request body.

        Of the images in Runpod's own registry, it can pull `image` and its `built_images`.
        """
        pool = next((card.pool.id for card in CARDS if card.id == gpu), gpu)
        others = [card.id for card in CARDS if card.pool.id == pool and gpu not in (pool, card.id)]
        by_count = {"type": "REQUEST_COUNT", "requestCount": 32}
        body = {
            "name": name,
            "type": "LOAD_BALANCER" if load_balancer else "QUEUE",
            "image": image,
            "env": dict(env or {}),
            "gpu": {"pools": [pool], "excludedTypes": others, "minCudaVersion": "12.8"},
            "workers": {"min": min_workers, "max": max_workers, "idleTimeout": idle_timeout_s},
            "scaling": by_count if load_balancer else {"type": "QUEUE_DELAY", "queueDelay": 4},
            "flashboot": "FLASHBOOT" if flashboot else "OFF",
            "networkVolumes": [network_volume] if network_volume else [],
        }
        if "cpu" in fields:
            del body["gpu"]
        if "mounts" in fields and not network_volume:
            del body["networkVolumes"]
        with self.clock.held():
            return self._account.create(body | fields, built_images={image, *built_images}).id

    def update_endpoint(self, endpoint_id: str, **fields: Any) -> None:
        """Change an endpoint as a PATCH with these fields would, as its owner might at any time."""
        with self.clock.held():
            self._account.update(self._account.find(endpoint_id), fields)

    def add_traffic(
        self,
        endpoint_id: str,
        *,
        per_hour: float | None = None,
        duration_s: float = math.inf,
        at_s: Iterable[float] | None = None,
        execution_s: float | None = None,
    ) -> None:
        """Have jobs arrive at random, `per_hour` for `duration_s`, or at the given seconds from now."""
        given: Json = {"prompt": "Hello", "execution_s": execution_s}
        with self.clock.held():
            self._n_traffic_sources += 1
            if at_s is not None and per_hour is None:
                offsets_s = iter(sorted(at_s))
            elif at_s is None and per_hour and per_hour > 0:
                dice = self._world.dice(f"traffic/{self._n_traffic_sources}")
                offsets_s = poisson_arrivals(per_hour, duration_s, dice)
            else:
                raise ValueError("give either a positive per_hour or at_s")
            send_traffic(self._account.find(endpoint_id), offsets_s, given)

    def send_webhooks(self, url: str) -> None:
        """From now on, post each job that ends and names no webhook. `{endpoint_id}` is filled in."""
        loopback_target(url)
        with self.clock.held():
            self._world.webhooks.default_url = url

    def key(self, kind: str) -> str:
        """A key that every account has: `full`, `scoped` (it cannot read logs), `read-only` or `expired`."""
        return key_of(kind)

    def add_key(
        self,
        *,
        read_only: bool = False,
        denied_endpoints: Iterable[str] = (),
        lacks: Iterable[str] = (),
        job_endpoints: Iterable[str] | None = None,
        expires_in_s: float = math.inf,
    ) -> str:
        """A restricted key. It still sees denied endpoints in the list, and gets 403 on their routes.

        `lacks` takes grants away, such as `graphql:read`. `job_endpoints` limits it on the job host alone.
        """
        lacked, reached = frozenset(lacks), None if job_endpoints is None else frozenset(job_endpoints)
        if unknown := lacked - GRANTS:
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join(sorted(GRANTS))}")
        key = f"{API_KEY}-{len(self._account.keys)}"
        with self.clock.held() as now:
            expires_at = now + expires_in_s
            self._account.keys[key] = Key(read_only, frozenset(denied_endpoints), lacked, reached, expires_at)
        return key

    def endpoints(self) -> dict[str, Json]:
        """The settings of each endpoint that exists, by id, read without a call."""
        with self.clock.held():
            return {endpoint.id: copy.deepcopy(endpoint.config) for endpoint in self._account.listed()}

    def running_workers(self) -> list[str]:
        """The workers that are being billed, or are on their way to a container."""
        with self.clock.held():
            billed = {interval.worker_id for interval in self.truth.billed if interval.ended_at is None}
            workers = (worker for endpoint in self._account.endpoints.values() for worker in endpoint.workers)
            return [worker.id for worker in workers if worker.is_active or worker.id in billed]

    def n_lines_sent(self, request_id: str) -> int | None:
        """On the open log stream that was asked for with this `X-Request-Id`."""
        return self._site.n_lines_sent.get(request_id)

    def _url(self, path: str) -> str:
        if self._server is None:
            raise RuntimeError("the emulator has no address until its `with` block is entered")
        return self._server.url + path
