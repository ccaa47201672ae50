"""HTTP to the server under load. Nothing is sent twice, and no redirect is followed."""

import asyncio
import errno
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from requests.utils import get_environ_proxies, select_proxy

from bronze.ledger import MixedDataError
from bronze.redaction import redact_text
from bronze.runpod.transport import LONGEST_DETAIL, USER_AGENT
from bronze.simulated import SIMULATED_HEADER
from pipelines.sweep.reply import Reply, complaint_in, json_object
from pipelines.sweep.stopwatch import Stopwatch
from pipelines.sweep.target import Target

# Under the 5 s of most servers: a request sent on a connection that is just closing would fail.
_KEEP_ALIVE_S = 3
_DRAIN_S = 0.1
_LONGEST_BODY = 1 << 20
_NETWORK_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


@dataclass(frozen=True)
class Listing:
    """The answer to `GET /models`. The status is None if none came."""

    status: int | None
    models: tuple[str, ...] = ()
    complaint: str = ""


class Client:
    """Make it inside the event loop."""

    def __init__(self, target: Target, is_simulated: bool | None) -> None:
        self.target = target
        self.is_simulated = is_simulated
        headers = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity"}
        # llama.cpp offers to keep a connection and closes it after a stream, failing the next request on it.
        # So one is kept only where a gateway answers, and a new one would cost a TLS handshake.
        is_kept = target.endpoint_id or target.url.startswith("https:")
        reuse: dict[str, Any] = {"keepalive_timeout": _KEEP_ALIVE_S} if is_kept else {"force_close": True}
        self._session = aiohttp.ClientSession(
            # With the library's default of 100 connections, the load would not be open-loop.
            connector=aiohttp.TCPConnector(limit=0, **reuse),
            headers=headers | ({"Authorization": f"Bearer {target.key}"} if target.key else {}),
            # A cookie could pin every request to one worker.
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            # Not `trust_env`, which would also send what .netrc holds.
            proxy=select_proxy(target.url, get_environ_proxies(target.url)),
        )

    async def close(self) -> None:
        await self._session.close()

    async def list_models(self, timeout_s: float) -> Listing:
        try:
            async with (
                asyncio.timeout(timeout_s),
                self._session.get(f"{self.target.url}/models", allow_redirects=False) as response,
            ):
                self._check_origin(response)
                content = await _start_of(response)
        except _NETWORK_ERRORS as error:
            return Listing(None, complaint=_reason(error))
        if response.status != 200:
            return Listing(response.status, complaint=self.showable(complaint_in(content)))
        listed = (json_object(content) or {}).get("data")
        models = [model for model in listed if isinstance(model, dict)] if isinstance(listed, list) else []
        return Listing(200, tuple(str(model["id"]) for model in models if model.get("id")))

    async def stream(
        self, path: str, body: Mapping[str, Any], reply: Reply, watch: Stopwatch, timeout_s: float
    ) -> None:
        """However the request ends, the reply's record says so."""
        reply.record.sent_s = watch.read()
        try:
            async with (
                asyncio.timeout(watch.real(timeout_s)),
                self._session.post(self.target.url + path, json=body, allow_redirects=False) as response,
            ):
                await self._read(response, reply, watch)
        except TimeoutError:
            reply.end(watch.read(), "timeout")
        except _NETWORK_ERRORS as error:
            if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL):
                reply.end(watch.read(), "out_of_sockets")
            else:
                kind = "no_connection" if reply.record.http_status is None else "cut_stream"
                reply.end(watch.read(), kind, _reason(error))
        finally:
            reply.end(watch.read(), "abandoned")

    def showable(self, complaint: str) -> str:
        return " ".join(redact_text(self.target.without_key(complaint)).split())[:LONGEST_DETAIL]

    async def _read(self, response: aiohttp.ClientResponse, reply: Reply, watch: Stopwatch) -> None:
        self._check_origin(response)
        reply.record.http_status = response.status
        reply.record.worker_id = response.headers.get("X-Runpod-Worker-Id") or None
        if response.status != 200:
            reply.end(watch.read(), "http_error")
            reply.complaint = complaint_in(await _start_of(response))
            return
        async for piece in response.content.iter_any():
            reply.feed(piece, watch.read())
            if reply.is_over:
                # A connection is used again only if it was read to its end.
                with suppress(TimeoutError):
                    async with asyncio.timeout(_DRAIN_S):
                        await _start_of(response)
                return
        reply.close(watch.read())

    def _check_origin(self, response: aiohttp.ClientResponse) -> None:
        is_simulated = SIMULATED_HEADER in response.headers
        # An unmarked error may come from a gateway on the way.
        if not is_simulated and response.status != 200:
            return
        if self.is_simulated not in (None, is_simulated):
            raise MixedDataError(
                f"replies for {self.target.url} were both simulated and real, so this run was not landed: "
                "point the sweep and the [runpod] URLs at one service"
            )
        self.is_simulated = is_simulated


async def _start_of(response: aiohttp.ClientResponse) -> bytes:
    content = b""
    while len(content) < _LONGEST_BODY and (piece := await response.content.readany()):
        content += piece
    return content


def _reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, aiohttp.ClientSSLError):
        return "TLS failed"
    return "no connection" if isinstance(error, aiohttp.ClientConnectorError) else "the connection broke"
