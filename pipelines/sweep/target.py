"""Where a sweep's requests go, and which key may go with them."""

import os
import re
from dataclasses import dataclass, field
from typing import Literal

from yarl import URL

from bronze.errors import MisuseError
from bronze.redaction import REDACTED
from pipelines.account import KEY_VARIABLE
from pipelines.settings import RunpodSettings

EndpointType = Literal["queue", "load_balancer"]

# An id becomes part of a host's name, so it may hold nothing that ends one.
_ID = r"[A-Za-z0-9][A-Za-z0-9-]{0,62}"
_RUNPOD_KEY_PREFIX = "rpa_"
_STAND_IN = "endpoint-id-stand-in"
_ROUTE = re.compile(r"(/chat/completions|/completions|/models)?/*$")


@dataclass(frozen=True)
class Target:
    # The part before `/chat/completions`.
    url: str
    key: str | None = field(default=None, repr=False)
    # Both are None for a server other than Runpod.
    endpoint_id: str | None = None
    endpoint_type: EndpointType | None = None

    def without_key(self, text: str) -> str:
        return text.replace(self.key, REDACTED) if self.key else text


def is_endpoint_id(text: str) -> bool:
    return bool(re.fullmatch(_ID, text))


def endpoint_target(runpod: RunpodSettings, endpoint_id: str, kind: EndpointType, key: str) -> Target:
    """The id is one that `is_endpoint_id` accepts."""
    return Target(f"{_root(runpod, endpoint_id, kind)}/v1", key, endpoint_id, kind)


def url_target(runpod: RunpodSettings, text: str, key_variable: str | None = None) -> Target:
    """The Runpod key goes with a URL only if that lies under an endpoint of the configured hosts."""
    url = _base_url(text)
    runpod_key = os.environ.get(KEY_VARIABLE, "").strip()
    kinds: tuple[EndpointType, ...] = ("queue", "load_balancer")
    for kind in kinds:
        root = re.escape(str(URL(_root(runpod, _STAND_IN, kind)))).replace(re.escape(_STAND_IN), f"({_ID})")
        if (match := re.fullmatch(f"{root}(/.*)?", url)) and match.re.groups > 1:
            return Target(url if match[2] else f"{url}/v1", runpod_key, match[1], kind)
    key = _key_in(key_variable) if key_variable else None
    if key and (key == runpod_key or key.startswith(_RUNPOD_KEY_PREFIX)):
        raise MisuseError(
            f"--key-env names a variable that holds a Runpod key, and {URL(url).origin()} is not one of "
            "the configured Runpod hosts: give that server a key of its own"
        )
    return Target(url if URL(url).path != "/" else f"{url}/v1", key)


def _root(runpod: RunpodSettings, endpoint_id: str, kind: EndpointType) -> str:
    if kind == "queue":
        return f"{runpod.jobs_url}/{endpoint_id}/openai"
    return runpod.load_balancer_url.replace("{endpoint_id}", endpoint_id)


def _base_url(text: str) -> str:
    """As the library that sends will read it, so that the two cannot disagree about the host."""
    try:
        url = URL(text.strip())
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise MisuseError("give an endpoint's id, or a URL that starts with https:// or http://")
    if url.user or url.password or url.query_string or url.fragment:
        raise MisuseError("the URL is stored, so it may hold no password, ? or #: give a key with --key-env")
    return str(url.origin()) + _ROUTE.sub("", url.raw_path, count=1)


def _key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        # The name is not repeated, in case it is the key itself.
        raise MisuseError("the variable that --key-env names is not set: give its name, not the key")
    if not re.fullmatch(r"[!-~]+", key):
        raise MisuseError(f"{variable} holds a space or a character that no key has: copy it again")
    return key
