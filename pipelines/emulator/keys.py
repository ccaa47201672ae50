"""API keys: what each grants, when it expires, and the refusal that a call gets without its grant."""

import math
from dataclasses import dataclass

from bronze.simulated import SIMULATED_KEY
from pipelines.emulator.problem import Problem
from pipelines.emulator.truth import Call

API_KEY = SIMULATED_KEY

# `graphql` and `jobs` are our names: Runpod names only its REST scopes.
GRANTS = frozenset(
    {f"{name}:read" for name in ("serverless", "catalog", "billing", "account", "graphql", "jobs")}
    | {"serverless:write", "jobs:write"}
)
_DENIED = "Access to the requested resource was denied"


@dataclass(frozen=True)
class Key:
    is_read_only: bool = False
    denied_endpoints: frozenset[str] = frozenset()
    lacks: frozenset[str] = frozenset()
    # The only endpoints that it reaches on the job host. None is all.
    job_endpoints: frozenset[str] | None = None
    expires_at: float = math.inf

    def authorize(self, call: Call) -> None:
        parts = call.path.split("/")[1:]
        if self.denied_endpoints.intersection(parts):
            raise Problem(403, "This API key has no access to the endpoint.")
        wakes_worker = call.service == "lb" or "openai" in parts
        access = "write" if call.method != "GET" or wakes_worker else "read"
        if call.service == "api":
            resource = parts[1] if len(parts) > 1 else ""
            if not self._has(scope := f"{resource}:{access}"):
                raise Problem(403, f"this API key does not grant {scope}")
            if parts[-1] == "logs" and not self._has("graphql:read"):
                raise Problem(403, _DENIED)
        elif not self._has(f"jobs:{access}") or (
            self.job_endpoints is not None and not self.job_endpoints.intersection(parts)
        ):
            raise Problem(403, _DENIED)

    def _has(self, grant: str) -> bool:
        return grant not in self.lacks and not (self.is_read_only and grant.endswith(":write"))


# Every account has these. A scoped key is what following the API's documentation gives: it cannot read logs.
KEY_KINDS = {
    "full": Key(),
    "scoped": Key(lacks=frozenset({"graphql:read", "account:read"})),
    "read-only": Key(is_read_only=True),
    "expired": Key(expires_at=-math.inf),
}


def key_of(kind: str) -> str:
    if kind not in KEY_KINDS:
        raise ValueError(f"{kind!r} is not one of {', '.join(map(repr, KEY_KINDS))}")
    return API_KEY if kind == "full" else f"{API_KEY}-{kind}"
