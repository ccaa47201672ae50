"""HTTP to Runpod's two hosts: the key, retries, and replies turned into JSON or a typed error."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote, urlsplit

import requests
from urllib3.exceptions import ConnectTimeoutError, MaxRetryError

from bronze.clock import Clock
from bronze.errors import MisuseError
from bronze.ledger import MixedDataError
from bronze.redaction import REDACTED, redact_text
from bronze.runpod import errors
from bronze.runpod.grants import KEY_EXPIRY, Grant, missing_grant
from bronze.runpod.quota import DEFAULT_RETRY_AFTER_S, MANAGEMENT_POLICY, Quota
from bronze.runpod.server_clock import ServerClock
from bronze.simulated import SIMULATED_HEADER

Json = dict[str, Any]

# Cloudflare turns away some libraries' default agents.
USER_AGENT = "coldstart"
CONNECT_TIMEOUT_S = 10.0
# The waits between the attempts at one call.
BACKOFF_S = (0.5, 1.5, 4.0)
LONGEST_DETAIL = 300


@dataclass(frozen=True, eq=False)
class Host:
    url: str
    quota: Quota

    @property
    def name(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]


def path_of(*segments: str) -> str:
    """Ids come from the API and from users, and none may turn a call into another route."""
    if unusable := [segment for segment in segments if not segment.strip(".")]:
        raise errors.RunpodError(f"{unusable[0]!r} is not an id")
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Follow no redirect, so that the key goes only to the configured hosts."""


class Transport:
    """One account's connection. Its `clock` follows the server's, and all waiting goes through it."""

    def __init__(
        self,
        api_url: str,
        jobs_url: str,
        key: str,
        clock: Clock,
        timeout_s: float = 30.0,
        *,
        is_direct: bool = False,
    ) -> None:
        if not re.fullmatch(r"[!-~]+", key):
            raise MisuseError("RUNPOD_API_KEY holds a space or a character that no key has: copy it again")
        self.clock = ServerClock(clock)
        self.api = Host(api_url.rstrip("/"), Quota(self.clock, MANAGEMENT_POLICY))
        self.jobs = Host(jobs_url.rstrip("/"), Quota(self.clock))
        # None until a call has succeeded.
        self.is_simulated: bool | None = None
        self.n_replies = 0
        # When the latest call left, after any wait for the quota and any retry.
        self.last_sent_at = self.clock.now()
        # Tells one key from another, and is too short to give anything of either away.
        self.caller = hashlib.sha256(f"coldstart/{key}".encode()).hexdigest()[:8]
        self._key = key
        self._secrets = {key}
        self._timeout_s = timeout_s
        # Ignore the environment's proxies, as for an emulator in this process.
        self._is_direct = is_direct
        self._session = self.new_session()

    def close(self) -> None:
        self._session.close()

    def new_session(self) -> requests.Session:
        session = _Session()
        session.trust_env = not self._is_direct
        session.headers["User-Agent"] = USER_AGENT
        # As `auth`, since a .netrc entry would override a plain header.
        session.auth = self._authorize
        return session

    def without_key(self, text: str) -> str:
        """Redaction knows keys by their shape; ours, and what was concealed, are known whatever theirs."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, REDACTED) if len(secret) >= 12 else text
        return text

    def conceal(self, secret: str) -> None:
        """For a secret that we give to a worker, which may print it."""
        self._secrets = self._secrets | {secret, json.dumps(secret)[1:-1]}

    def get(self, host: Host, path: str, params: Mapping[str, str] | None = None) -> Json:
        return self.call("GET", host, path, params=params)

    def call(
        self,
        method: str,
        host: Host,
        path: str,
        *,
        params: Mapping[str, str] | None = None,
        body: Mapping[str, Any] | None = None,
        is_repeatable: bool = True,
    ) -> Json:
        """A call that is not repeatable is sent again only where it surely took no effect."""
        waits = iter(BACKOFF_S)
        while True:
            try:
                return self._attempt(method, host, path, params, body, is_repeatable)
            except (errors.UnavailableError, errors.RateLimitedError) as error:
                wait_s = next(waits, None)
                if wait_s is None:
                    raise
                # After a 429 the quota does the waiting.
                self.clock.sleep(0 if isinstance(error, errors.RateLimitedError) else wait_s)

    def admit(self, host: Host, response: requests.Response, call: str) -> None:
        """Learn from a reply's headers, and raise unless it is a success."""
        host.quota.observe(response.status_code, response.headers)
        if response.status_code >= 300:
            raise self._refusal(response, host, call)
        is_simulated = SIMULATED_HEADER in response.headers
        if self.is_simulated not in (None, is_simulated):
            raise MixedDataError(
                f"{self.api.name} and {self.jobs.name} gave both simulated and real replies: "
                "point api_url and jobs_url at the same service"
            )
        self.is_simulated = is_simulated

    def unreachable(self, host: Host, call: str, cause: Exception) -> errors.UnavailableError:
        # The library's own message is long, and can quote what was sent.
        reason = "no connection" if _never_left(cause) else "the connection broke"
        if isinstance(cause, requests.Timeout):
            reason = "timed out"
        elif isinstance(cause, requests.exceptions.SSLError):
            reason = "TLS failed"
        return errors.UnavailableError(
            f"could not reach {host.name} for {call} ({reason}): check the network and the [runpod] URLs"
        )

    def _attempt(
        self,
        method: str,
        host: Host,
        path: str,
        params: Mapping[str, str] | None,
        body: Mapping[str, Any] | None,
        is_repeatable: bool,
    ) -> Json:
        call, may_have_arrived = f"{method} {path}", True
        host.quota.take()
        sent_at, self.last_sent_at = self.clock.local_now(), self.clock.now()
        try:
            try:
                response = self._session.request(
                    method,
                    host.url + path,
                    params=params,
                    json=body,
                    timeout=(CONNECT_TIMEOUT_S, self._timeout_s),
                )
            except requests.RequestException as cause:
                may_have_arrived = not _never_left(cause)
                raise self.unreachable(host, call, cause) from None
            self.n_replies += 1
            self.follow_date(response, sent_at)
            content = {} if response.status_code == 204 else _json_object(response)
            if content is None and response.status_code < 300:
                raise errors.UnavailableError(
                    f"{call} at {host.name} answered {response.status_code} with something other than JSON: "
                    "check the [runpod] URLs and any proxy",
                    response.status_code,
                )
            self.admit(host, response, call)
            return content or {}
        except errors.UnavailableError as error:
            if may_have_arrived and not is_repeatable:
                raise errors.FateUnknownError(
                    f"{call} may have taken effect, so it was not sent again: {error}", error.status
                ) from None
            raise

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._key}"
        return request

    def follow_date(self, response: requests.Response, sent_at: datetime) -> None:
        is_simulated = SIMULATED_HEADER in response.headers
        # An error page may come from a gateway with a clock of its own.
        if response.ok or is_simulated:
            with suppress(TypeError, ValueError):
                date = parsedate_to_datetime(response.headers.get("Date", ""))
                self.clock.follow(date, sent_at, is_simulated=is_simulated)

    def _refusal(self, response: requests.Response, host: Host, call: str) -> errors.RunpodError:
        status, problem = response.status_code, _json_object(response) or {}
        parts = (problem.get("detail") or problem.get("error") or problem.get("title"), problem.get("errors"))
        detail = redact_text(self.without_key(" ".join(str(part) for part in parts if part)))
        message = f"{call} at {host.name} answered {status}" + (
            f" ({detail[:LONGEST_DETAIL]})" if detail else ""
        )
        if status == 401:
            return errors.UnauthorizedError(
                f"{message}: check the key in RUNPOD_API_KEY; {KEY_EXPIRY}", status
            )
        if status == 403:
            method, _, path = call.partition(" ")
            grant = missing_grant(method, path, response.text, is_job_host=host is self.jobs)
            if grant is None:
                hint = f" (logs need {Grant.GRAPHQL_READ})" if path.endswith("/logs") else ""
                return errors.ForbiddenError(f"{message}: check the key's permissions{hint}", status)
            advice = f"the key lacks {grant}. Add that to its permissions in Runpod's console"
            return errors.ForbiddenError(f"{message}: {advice}", status, grant)
        if status == 404:
            return errors.NotFoundError(message, status)
        if status == 409 and (problem.get("code") == "ENDPOINT_PAUSED" or "paused" in detail):
            return errors.EndpointPausedError(message, status)
        if status == 429:
            return errors.RateLimitedError(f"{message}: try again later", DEFAULT_RETRY_AFTER_S)
        if status >= 500 or status == 408:
            return errors.UnavailableError(f"{message}: try again later", status)
        if status < 400:
            return errors.RunpodError(
                f"{message}, a redirect: set the [runpod] URLs to the API itself", status
            )
        return errors.RunpodError(message, status)


def _json_object(response: requests.Response) -> Json | None:
    try:
        content = response.json()
    except (ValueError, RecursionError, requests.RequestException):
        return None
    return content if isinstance(content, dict) else None


def _never_left(cause: Exception) -> bool:
    """Whether the failure came before there was a connection to send on."""
    inner = cause.args[0] if cause.args else None
    return isinstance(inner, MaxRetryError) and isinstance(inner.reason, ConnectTimeoutError)
