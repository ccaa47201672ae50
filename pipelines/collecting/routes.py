"""The collector's HTTP routes: the token, the limits, and what each reply means."""

import hmac
import json
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from aiohttp import web

from bronze.errors import describe_error
from bronze.files.limits import MIB
from bronze.simulated import SIMULATED_HEADER, SIMULATED_MARK, SIMULATED_TIME_HEADER
from pipelines.collecting.batching import Batcher
from pipelines.collecting.records import BadResultError, kept_record
from pipelines.notes import OnNote

MOST_RESULTS = 1000


class RefusalError(Exception):
    """Its reason is printed, so it quotes nothing that the sender wrote."""

    def __init__(self, status: int, reason: str, **details: int) -> None:
        self.status, self.reason, self.details = status, reason, details


class Routes:
    def __init__(
        self, batcher: Batcher, token: str, keep: Mapping[str, str], max_body_mb: int, on_note: OnNote
    ) -> None:
        self.refusals: Counter[str] = Counter()
        self._batcher = batcher
        self._token = token.encode()
        self._keep = keep
        self._max_body_mb = max_body_mb
        self._on_note = on_note
        self._is_simulated = batcher.spool.is_simulated()

    def application(self) -> web.Application:
        app = web.Application(client_max_size=self._max_body_mb * MIB)
        app.router.add_get("/health", self._health)
        for path in ("/results", "/results/", "/results/{endpoint_id}", "/results/{endpoint_id}/"):
            app.router.add_post(path, self._results)
        app.router.add_route("*", "/{other:.*}", self._unknown)
        return app

    async def _health(self, request: web.Request) -> web.Response:
        if self._batcher.is_landing_failing:
            return web.json_response({"error": "results are kept, but cannot be landed"}, status=503)
        return web.json_response({"status": "ok"})

    async def _unknown(self, request: web.Request) -> web.Response:
        return self._refuse(RefusalError(404, "results are sent by POST to /results/ENDPOINT_ID"))

    async def _results(self, request: web.Request) -> web.Response:
        try:
            self._authenticate(request)
            results = _results_in(await self._body(request))
            is_simulated = SIMULATED_HEADER in request.headers or any(map(_says_simulated, results))
            records = self._records(request, results, is_simulated)
            await self._save(records, is_simulated)
        except RefusalError as refusal:
            return self._refuse(refusal)
        n_dated = sum(record["is_time_inferred"] for record in records)
        return web.json_response({"accepted": len(records), "dated_by_arrival": n_dated})

    def _authenticate(self, request: web.Request) -> None:
        """Runpod's webhook is only a URL, so the token may stand there."""
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        offered = (request.query.get("token", ""), bearer.strip() if scheme.lower() == "bearer" else "")
        if not any(hmac.compare_digest(token.encode(errors="replace"), self._token) for token in offered):
            raise RefusalError(401, "the token is missing or wrong: add ?token=… to the URL")

    async def _body(self, request: web.Request) -> bytes:
        too_large = RefusalError(413, f"the body is over {self._max_body_mb} MiB: raise --max-body-mb")
        if (request.content_length or 0) > request.client_max_size:
            raise too_large
        try:
            return await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise too_large from None
        except (web.RequestPayloadError, ConnectionError):
            raise RefusalError(400, "the body was cut short, or is not in its stated encoding") from None

    def _records(self, request: web.Request, results: list[Any], is_simulated: bool) -> list[dict[str, Any]]:
        """The URL speaks for every result that does not speak for itself."""
        shared = {field: request.query[field] for field in self._keep.values() if field in request.query}
        shared |= request.match_info
        received_at = _simulated_now(request) if is_simulated else datetime.now(UTC)
        records = []
        for index, result in enumerate(results):
            if isinstance(result, dict):
                result |= {name: value for name, value in shared.items() if result.get(name) in (None, "")}
            try:
                records.append(kept_record(result, self._keep, received_at))
            except BadResultError as error:
                raise RefusalError(400, str(error), index=index) from None
        return records

    async def _save(self, records: list[dict[str, Any]], is_simulated: bool) -> None:
        if not records:
            return
        if self._is_simulated not in (None, is_simulated):
            offered, held = ("simulated", "real") if is_simulated else ("real", "simulated")
            raise RefusalError(409, f"the result is {offered}, and the collector's lake holds {held} data")
        self._is_simulated = is_simulated
        mark = {"is_simulated": True} if is_simulated else {}
        lines = "".join(json.dumps(record | mark, separators=(",", ":")) + "\n" for record in records)
        try:
            await self._batcher.save(lines.encode(), is_simulated=is_simulated)
        except OSError as error:
            cause = error.strerror or describe_error(error)
            raise RefusalError(503, f"the collector cannot write to its spool: {cause}") from None

    def _refuse(self, refusal: RefusalError) -> web.Response:
        """Nobody reads the reply to a webhook, so a reason is also told on its 1st, 10th, 100th… time."""
        self.refusals[refusal.reason] += 1
        if str(n_times := self.refusals[refusal.reason]).rstrip("0") == "1":
            self._on_note(f"Refused with {refusal.status} (×{n_times:,}): {refusal.reason}.")
        return web.json_response({"error": refusal.reason, **refusal.details}, status=refusal.status)


def _results_in(body: bytes) -> list[Any]:
    try:
        # A prompt that is not UTF-8 should not cost its result.
        given = json.loads(body.decode(json.detect_encoding(body), "replace"), strict=False)
    except (ValueError, RecursionError):
        raise RefusalError(400, "the body is not one JSON object, or one array of them") from None
    results = given if isinstance(given, list) else [given]
    if len(results) > MOST_RESULTS:
        raise RefusalError(413, f"the body has over {MOST_RESULTS:,} results: send fewer at once")
    return results


def _says_simulated(result: Any) -> bool:
    return isinstance(result, dict) and (SIMULATED_MARK in result or result.get("is_simulated") is True)


def _simulated_now(request: web.Request) -> datetime:
    """The emulator's results arrive on its clock, not on this machine's."""
    if SIMULATED_TIME_HEADER not in request.headers:
        return datetime.now(UTC)
    try:
        return datetime.fromtimestamp(float(request.headers[SIMULATED_TIME_HEADER]), UTC)
    except (ValueError, OverflowError, OSError):
        raise RefusalError(400, f"{SIMULATED_TIME_HEADER} must be Unix seconds") from None
