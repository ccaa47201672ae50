"""A real kube-apiserver and etcd on loopback. The tests play the scheduler and the kubelet."""

import ipaddress
import json
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
import yaml

HOST = "127.0.0.1"
# Each is a token and a context too. `reader` has the manual's roles, `tenant` its Role.
USERS = ("reader", "tenant", "stranger")
EVENT_TTL_S = 8
MANUAL = Path(__file__).parents[1] / "docs" / "kubernetes.md"


def eventually(is_true, what, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not is_true():
        if time.monotonic() > deadline:
            pytest.fail(f"waited in vain for {what}")
        time.sleep(0.1)


class Kubelet(ThreadingHTTPServer):
    """Serves each pod's runs, which are lists of stamped lines. The last is followed until it is sealed."""

    def __init__(self, folder):
        super().__init__((HOST, 0), _LogHandler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.runs = defaultdict(list)
        self.sealed = set()


class _LogHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query, runs = parse_qs(url.query), self.server.runs[url.path.split("/")[3]]
        # Until a restart, the container that has exited is both the current and the previous one.
        lines = runs[-2] if "previous" in query and id(runs[-1]) not in self.server.sealed else runs[-1]
        since, n_sent = query.get("sinceTime", [""])[0].rstrip("Z"), 0
        self.send_response(200)
        self.end_headers()
        with suppress(OSError):
            while True:
                is_over = "follow" not in query or id(lines) in self.server.sealed
                new = lines[n_sent:]
                self.wfile.write("".join(f"{line}\n" for line in new if line >= since).encode())
                n_sent += len(new)
                if is_over:
                    return
                time.sleep(0.05)

    def log_message(self, *args):
        pass


class ApiServer:
    def __init__(self, folder):
        self.folder, self._processes = folder, {}
        with ExitStack() as held:
            probes = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(3)]
            self._etcd, self._peer, self._port = (probe.getsockname()[1] for probe in probes)
        self.url = f"https://{HOST}:{self._port}"
        _write_certificate(folder)
        users = ["admin,admin,0,system:masters", *(f"{user},{user},{user}" for user in USERS)]
        (folder / "tokens.csv").write_text("\n".join(users) + "\n")
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(self._kubeconfig()))
        self.kubelet = Kubelet(folder)

    def _kubeconfig(self):
        cluster = {"server": self.url, "certificate-authority": "tls.crt"}
        contexts = {user: {"cluster": "test", "user": user, "namespace": "ml"} for user in USERS}
        return {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": user, "user": {"token": user}} for user in USERS],
            "contexts": [{"name": name, "context": context} for name, context in contexts.items()],
            "current-context": USERS[0],
        }

    def start(self):
        threading.Thread(target=self.kubelet.serve_forever, daemon=True).start()
        client, peer = f"http://{HOST}:{self._etcd}", f"http://{HOST}:{self._peer}"
        self._run(
            "etcd",
            f"--data-dir=etcd --listen-client-urls={client} --advertise-client-urls={client} "
            f"--listen-peer-urls={peer} --initial-advertise-peer-urls={peer} "
            f"--initial-cluster=default={peer}",
        )
        self.start_api()
        status = {
            "addresses": [{"type": "InternalIP", "address": HOST}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.kubelet.server_port}},
        }
        metadata = {"name": "gpu-1", "labels": {"nvidia.com/gpu.product": "NVIDIA-L4"}}
        self.call("POST", "api/v1/nodes", {"metadata": metadata, "status": status})
        self.call("POST", "api/v1/namespaces", {"metadata": {"name": "ml"}})
        self._grant_the_documented_roles()

    def start_api(self):
        self._run(
            "kube-apiserver",
            f"--etcd-servers=http://{HOST}:{self._etcd} --bind-address={HOST} --advertise-address={HOST} "
            f"--secure-port={self._port} --endpoint-reconciler-type=none --authorization-mode=RBAC "
            "--tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv "
            "--service-account-key-file=tls.key --service-account-signing-key-file=tls.key "
            f"--service-account-issuer={self.url} --service-cluster-ip-range=10.0.0.0/24 "
            "--disable-admission-plugins=ServiceAccount --kubelet-preferred-address-types=InternalIP "
            f"--kubelet-certificate-authority=tls.crt --event-ttl={EVENT_TTL_S}s "
            "--lease-reuse-duration-seconds=1",
        )
        eventually(self._is_ready, "the API server")

    def kill(self, *programs):
        for program in programs or list(self._processes):
            self._processes[program].kill()
            self._processes.pop(program).wait()

    def call(self, method, path, body=None, user="admin"):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        with requests.Session() as session:
            session.trust_env = False
            reply = session.request(
                method,
                f"{self.url}/{path}",
                data=body and json.dumps(body),
                headers={"Authorization": f"Bearer {user}", "Content-Type": f"application/{kind}"},
                verify=str(self.folder / "tls.crt"),
                timeout=30,
            )
        if not reply.ok:
            raise requests.HTTPError(reply.text)
        return reply.json() if "json" in reply.headers["Content-Type"] else reply.text

    def _run(self, program, options):
        with (self.folder / f"{program}.log").open("ab") as log:
            command = [program, *options.split()]
            self._processes[program] = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def _is_ready(self):
        for program, process in self._processes.items():
            if process.poll() is not None:
                pytest.fail(f"{program} ended:\n{(self.folder / f'{program}.log').read_text()[-2000:]}")
        time.sleep(0.3)
        return self._answers("readyz", "admin")

    def _answers(self, path, user):
        with suppress(requests.RequestException):
            return bool(self.call("GET", path, user=user))
        return False

    def _grant_the_documented_roles(self):
        for role in yaml.safe_load_all(re.search(r"(?s)```yaml\n(.*?)```", MANUAL.read_text())[1]):
            kind, metadata = role["kind"], role["metadata"]
            where = f"namespaces/{metadata['namespace']}/" if kind == "Role" else ""
            path = f"apis/rbac.authorization.k8s.io/v1/{where}{kind.lower()}"
            self.call("POST", f"{path}s", role)
            binding = {"roleRef": {"kind": kind, "name": metadata["name"]}, "metadata": metadata}
            subjects = [{"kind": "User", "name": user} for user in USERS[: 2 if kind == "Role" else 1]]
            self.call("POST", f"{path}bindings", binding | {"subjects": subjects})
        for path in ("namespaces/ml/pods", "nodes/gpu-1"):
            eventually(lambda path=path: self._answers(f"api/v1/{path}", USERS[0]), "the roles to apply")


def _write_certificate(folder):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(HOST))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "tls.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "tls.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )


# Not for the session, since it uses the processor even while idle.
@pytest.fixture(scope="module")
def api_server(tmp_path_factory):
    pytest.importorskip("kubernetes", reason="the kubernetes extra is not installed")
    if not (shutil.which("kube-apiserver") and shutil.which("etcd")):
        pytest.skip("`kube-apiserver` and `etcd` are not on the PATH, so there is no cluster to test against")
    server = ApiServer(tmp_path_factory.mktemp("kubernetes"))
    try:
        server.start()
        yield server
    finally:
        server.kill()
        server.kubelet.sealed.update(id(run) for runs in server.kubelet.runs.values() for run in runs)
        server.kubelet.shutdown()
        server.kubelet.server_close()
