import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pipelines.monitoring.alerts import URL_VARIABLE


@pytest.fixture
def webhook(monkeypatch):
    """A server on loopback that answers with its `status`, and keeps the `texts` that it accepted."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.texts.append(body["text"])
            self.send_response(server.status)
            self.send_header("Location", self.path)
            self.end_headers()
            self.wfile.write(self.path.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.texts, server.secret = 200, [], "opensesame"
        server.url = f"http://127.0.0.1:{server.server_port}/{server.secret}"
        monkeypatch.setenv(URL_VARIABLE, server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
