"""The account: its endpoints, its worker quota and its keys."""

from collections.abc import Collection
from typing import Any

from pipelines.emulator import endpoint_config
from pipelines.emulator.endpoint import Endpoint
from pipelines.emulator.keys import API_KEY, KEY_KINDS, Key, key_of
from pipelines.emulator.problem import Json, Problem
from pipelines.emulator.world import World

__all__ = ["API_KEY", "Account", "Key"]


class Account:
    def __init__(self, world: World) -> None:
        self.world = world
        self.endpoints: dict[str, Endpoint] = {}
        self.keys = {key_of(kind): key for kind, key in KEY_KINDS.items()}

    def listed(self) -> list[Endpoint]:
        return [endpoint for endpoint in self.endpoints.values() if not endpoint.is_deleted]

    def find(self, endpoint_id: str, *, even_deleted: bool = False) -> Endpoint:
        endpoint = self.endpoints.get(endpoint_id)
        if endpoint is None or (endpoint.is_deleted and not even_deleted):
            raise Problem(404, "endpoint not found")
        return endpoint

    def create(self, body: Any, *, built_images: Collection[str] = ()) -> Endpoint:
        config = endpoint_config.created(body)
        self._check_quota(config)
        endpoint = Endpoint(self.world, len(self.endpoints), config, built_images)
        self.endpoints[endpoint.id] = endpoint
        return endpoint

    def update(self, endpoint: Endpoint, body: Any) -> None:
        config = endpoint_config.patched(endpoint.config, body)
        self._check_quota(config, replacing=endpoint)
        endpoint.reconfigure(config)

    def _check_quota(self, config: Json, replacing: Endpoint | None = None) -> None:
        quota = self.world.rules.worker_quota
        others = sum(other.config["workers"]["max"] for other in self.listed() if other is not replacing)
        if others + config["workers"]["max"] > quota:
            raise Problem(
                400,
                f"Max workers across all endpoints must not exceed your workers quota ({quota}). "
                "Reduce the max workers for other endpoints or lower the max worker count for this endpoint.",
            )
