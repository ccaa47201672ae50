"""A proxy on loopback that makes the tests' S3 server behave like a faulty store."""

import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def error(code):
    return f"<Error><Code>{code}</Code><Message>From the proxy</Message></Error>"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append((self.command, self.path))
        if fault := self.server.fault(self):
            status, body = fault[0], fault[1].encode()
            headers = {"Content-Length": str(len(body)), "ETag": '"1"'}
        else:
            with closing(HTTPConnection(self.server.upstream)) as upstream:
                upstream.request(self.command, self.path, sent, dict(self.headers))
                reply = upstream.getresponse()
                status, body, headers = reply.status, reply.read(), dict(reply.getheaders())
            if headers.pop("Transfer-Encoding", None):
                headers["Content-Length"] = str(len(body))
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay


@contextmanager
def serving_proxy(upstream_url):
    """Set `fault` to a function that gives a call's status and body, or None to pass the call on."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.upstream, server.calls = upstream_url.removeprefix("http://"), []
        server.fault = lambda call: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
