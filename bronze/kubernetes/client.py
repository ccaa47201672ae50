"""The connection to an API server, through the official client. It can only GET."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import urllib3

from bronze.errors import ColdstartError, MisuseError
from bronze.kubernetes.objects import Json
from bronze.redaction import redact_text

_CONNECT_S, _REPLY_S = 10, 30
# The server ends a watch after this long, so a stream that is silent for longer is taken for broken.
STREAM_S = 300
_PAGE_ITEMS = 500
# Stands for the status of such a stream.
SILENT = 408


class ClusterError(ColdstartError):
    """A call failed. `status` is None where no reply came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(redact_text(message))
        self.status = status


class Cluster:
    def __init__(self, context: str | None = None) -> None:
        try:
            from kubernetes.client.api_client import ApiClient
        except ModuleNotFoundError:
            raise ColdstartError(
                "reading a cluster needs its client: install coldstart with its `kubernetes` extra"
            ) from None
        configuration, self.default_namespace = _configuration(context)
        # The caller retries, from where it had come to.
        configuration.retries = False
        configuration.connection_pool_maxsize = 256
        self._client = ApiClient(configuration)
        self.server: str = configuration.host
        self._streams: set[urllib3.BaseHTTPResponse] = set()
        self._lock = threading.Lock()

    def get(self, path: str, **query: object) -> Json:
        with self._reply(path, query, _REPLY_S) as reply:
            return self.parsed(reply.data)

    def items(self, path: str, **query: object) -> tuple[list[Json], str]:
        """All pages' items, and the version from which to watch."""
        items: list[Json] = []
        page = Json()
        while not page or page["metadata"].get("continue"):
            after = page["metadata"]["continue"] if page else None
            page = self.get(path, limit=_PAGE_ITEMS, **query, **{"continue": after})
            if "metadata" not in page:
                raise ClusterError(f"{self.server} is no Kubernetes API server: its reply is no list")
            items += page.get("items") or ()
        return items, page["metadata"]["resourceVersion"]

    @contextmanager
    def stream(self, path: str, **query: object) -> Iterator[Iterator[bytes]]:
        """The reply's lines as they come. One that a broken connection cut short is left out."""
        with self._reply(path, query, STREAM_S + _REPLY_S) as reply:
            with self._lock:
                self._streams.add(reply)
            try:
                yield _lines(reply)
            finally:
                with self._lock:
                    self._streams.discard(reply)

    def close(self) -> None:
        """Breaks the streams that other threads are reading."""
        with self._lock:
            for reply in self._streams:
                with suppress(OSError, ValueError, RuntimeError):
                    reply.shutdown()
        self._client.rest_client.pool_manager.clear()

    def parsed(self, body: bytes) -> Json:
        with suppress(ValueError):
            if isinstance(document := json.loads(body), dict):
                return document
        raise ClusterError(f"{self.server} is no Kubernetes API server: its reply is not a JSON object")

    @contextmanager
    def _reply(
        self, path: str, query: dict[str, object], read_s: float
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        from kubernetes.client.exceptions import ApiException

        reply = None
        try:
            # The typed calls would build a model of every object, and the log's lacks `sinceTime`.
            request = self._client.param_serialize(
                "GET",
                f"/api/v1/{path}",
                query_params=[(name, value) for name, value in query.items() if value is not None],
                auth_settings=["BearerToken"],
            )
            reply = self._client.call_api(*request, _request_timeout=(_CONNECT_S, read_s)).response
            if reply.status >= 300:
                raise self._refusal(reply)
            yield reply
        except (urllib3.exceptions.HTTPError, ApiException) as error:
            reason = str(error.reason if isinstance(error, ApiException) else error).rpartition("): ")[2]
            raise ClusterError(f"no answer from {self.server}: {' '.join(reason.split())[:200]}") from None
        finally:
            if reply:
                reply.close()
                reply.release_conn()

    def _refusal(self, reply: urllib3.BaseHTTPResponse) -> ClusterError:
        said = reply.reason
        with suppress(ClusterError):
            said = self.parsed(reply.data).get("message", said)
        remedy = {
            401: ". Log in again, until `kubectl get pods` works",
            403: ". `coldstart doctor --kubernetes` lists what the Role lacks",
        }.get(reply.status, "")
        return ClusterError(f"{self.server} answered {reply.status}: {str(said)[:400]}{remedy}", reply.status)


def _lines(reply: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    rest = b""
    try:
        for chunk in reply.stream(1 << 16):
            *lines, rest = (rest + chunk).split(b"\n")
            yield from lines
    except urllib3.exceptions.ReadTimeoutError:
        raise ClusterError("the stream fell silent", SILENT) from None
    if rest:
        yield rest


def _configuration(context: str | None) -> tuple[Any, str]:
    """As kubectl finds it, with the namespace that goes with it."""
    from kubernetes.client.configuration import Configuration
    from kubernetes.config import incluster_config, kube_config
    from kubernetes.config.config_exception import ConfigException
    from yaml import YAMLError

    configuration, files = Configuration(), os.environ.get("KUBECONFIG") or "~/.kube/config"
    has_file = any(Path(file).expanduser().is_file() for file in files.split(os.pathsep))
    try:
        if not (has_file or context) and incluster_config.SERVICE_HOST_ENV_NAME in os.environ:
            incluster_config.load_incluster_config(configuration)
            namespace = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
            return configuration, namespace.read_text(encoding="utf-8").strip()
        if not has_file:
            raise MisuseError(f"there is no kubeconfig at {files}: name one in KUBECONFIG")
        loader = kube_config.KubeConfigLoader(
            kube_config.KubeConfigMerger(files).config, context, config_base_path=None
        )
        loader.load_and_set(configuration)
        return configuration, loader.current_context["context"].get("namespace") or "default"
    except ConfigException as error:
        raise MisuseError(f"the kubeconfig {files} cannot be used: {redact_text(str(error))}") from None
    except (YAMLError, TypeError, AttributeError):
        # YAML's own message quotes the file, which holds keys.
        raise MisuseError(f"{files} is not a kubeconfig") from None
