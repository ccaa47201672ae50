"""Runs the collector: starts its server, and on the way out lands what is left."""

import asyncio
import logging
import os
import re
import socket
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from aiohttp import web

from bronze.errors import ColdstartError, MisuseError
from bronze.lake import Lake
from pipelines.collecting.batching import Batcher, Totals
from pipelines.collecting.routes import Routes
from pipelines.collecting.spool import open_spool
from pipelines.notes import OnNote, ignore

TOKEN_VARIABLE = "COLDSTART_COLLECT_TOKEN"
# How long requests under way may take to finish, once the collector is told to stop.
SHUTDOWN_S = 5


@dataclass(frozen=True)
class Options:
    host: str
    port: int
    # Each label, and the field that holds it.
    keep: Mapping[str, str]
    max_body_mb: int
    land_every_s: float


@dataclass(frozen=True)
class Collected:
    totals: Totals
    # Requests, by the reason given.
    refusals: Counter[str]


def token_from_environment() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
        fault = "must be 16 or more letters, digits, - or _, to stand in a URL" if token else "is not set"
        raise MisuseError(f"{TOKEN_VARIABLE} {fault}. Make one with `openssl rand -hex 16`")
    return token


def collect(
    lake: Lake,
    token: str,
    options: Options,
    until: Callable[[str], Awaitable[object]],
    on_note: OnNote = ignore,
) -> Collected:
    """Serves until `until`, which is given the collector's URL, returns."""
    with open_spool(lake) as spool, _listen(options.host, options.port) as listener:
        batcher = Batcher(spool, options.land_every_s, on_note)
        routes = Routes(batcher, token, options.keep, options.max_body_mb, on_note)
        # This also waits for a landing that is under way on another thread.
        asyncio.run(_serve(listener, routes, batcher, until))
        try:
            batcher.land()
        except (ColdstartError, OSError) as error:
            raise ColdstartError(f"{batcher.describe_failure(error)}, and the next run lands them") from None
    return Collected(batcher.totals, routes.refusals)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise ColdstartError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None


async def _serve(
    listener: socket.socket, routes: Routes, batcher: Batcher, until: Callable[[str], Awaitable[object]]
) -> None:
    # aiohttp's logs quote a request, whose URL has the token.
    silent = logging.Logger(__name__, logging.CRITICAL)
    runner = web.AppRunner(routes.application(), access_log=None, logger=silent, shutdown_timeout=SHUTDOWN_S)
    await runner.setup()
    site = web.SockSite(runner, listener, backlog=1024)
    await site.start()
    try:
        async with asyncio.TaskGroup() as tasks:
            landing = tasks.create_task(batcher.keep_landing())
            await until(site.name)
            landing.cancel()
    finally:
        await runner.cleanup()
