"""Serves a lake's report over HTTP, since a browser follows no link from Dagster's page to a file."""

import mimetypes
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from bronze.lake import Lake

URL_VARIABLE = "COLDSTART_REPORT_URL"
_FILE = re.compile(r"/report/(\w+/)?\w+\.\w+")


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


@contextmanager
def serving_report(lake: Lake, host: str, port: int) -> Iterator[str]:
    """Yields the page's address. Nothing outside the report's folder is served."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            content = lake.storage.get(path[1:]) if _FILE.fullmatch(path) else None
            if content is None:
                self.send_error(HTTPStatus.NOT_FOUND, "No such report file: materialise dashboards/report")
                return
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", mimetypes.guess_type(path)[0] or "text/plain")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_: object) -> None:
            """The terminal is Dagster's."""

    class Server(ThreadingHTTPServer):
        address_family = family_of(host)

    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    with Server((host, port), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{name}:{server.server_address[1]}/report/index.html"
        finally:
            server.shutdown()
