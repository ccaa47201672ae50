"""uvicorn on a thread of its own, quick to start and to stop."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Scope
from uvicorn.protocols.http.auto import AutoHTTPProtocol

Background = Callable[[], Coroutine[Any, Any, None]]


class _GatheringTransport:
    """Sends all that is written in one turn of the loop together, so headers never arrive alone."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._pending: list[bytes] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._pending:
            asyncio.get_running_loop().call_soon(self._flush)
        self._pending.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._pending and not self._transport.is_closing():
            self._transport.write(b"".join(self._pending))
        self._pending.clear()


class _Protocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    def connection_made(self, transport: asyncio.Transport) -> None:
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        super().connection_made(_GatheringTransport(transport))


class Server:
    def __init__(self, host: str, port: int) -> None:
        is_ipv6 = ":" in host
        family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
        self._socket = socket.create_server((host, port), family=family, backlog=2048)
        self.url = f"http://{f'[{host}]' if is_ipv6 else host}:{self._socket.getsockname()[1]}"
        self.loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()

    def start(self, app: ASGIApp, background: Background) -> None:
        config = uvicorn.Config(
            app,
            http=_Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            date_header=False,
            server_header=False,
            # A connection that closed while idle would be a fault that nobody asked for.
            timeout_keep_alive=86_400,
        )
        config.load()
        self._uvicorn = uvicorn.Server(config)
        self._uvicorn.lifespan = config.lifespan_class(config)
        self.thread = threading.Thread(target=self._run, args=[background], name="emulator", daemon=True)
        self.thread.start()

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self._stop.set)
        self.thread.join()

    async def drop(self, scope: Scope) -> None:
        """Cut a request's connection with no reply."""
        for connection in list(self._uvicorn.server_state.connections):
            if isinstance(connection, _Protocol) and connection.client == scope["client"]:
                connection.transport.abort()
        await asyncio.sleep(0)

    def _run(self, background: Background) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._serve(background))

    async def _serve(self, background: Background) -> None:
        # uvicorn's own loop polls for its exit and then waits on streams, which here never end.
        await self._uvicorn.startup([self._socket])
        task = asyncio.create_task(background())
        await self._stop.wait()
        task.cancel()
        state = self._uvicorn.server_state
        for server in self._uvicorn.servers:
            server.close()
        await asyncio.sleep(0)
        for connection in list(state.connections):
            connection.transport.abort()
        if state.tasks:
            await asyncio.wait(state.tasks, timeout=2)
