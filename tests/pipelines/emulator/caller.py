"""Plain HTTP calls to an emulator, with nothing of the product's client in them."""

import json

import requests

NEW_ENDPOINT = {
    "name": "made",
    "type": "QUEUE",
    "image": "example/any:1",
    "gpu": {"pools": ["AMPERE_48"]},
    "scaling": {"type": "QUEUE_DELAY", "queueDelay": 4},
}


def frames_in(chunk):
    return [json.loads(row[6:]) for row in chunk.decode().splitlines() if row.startswith("data: ")]


class Caller:
    def __init__(self, emulator):
        self.emulator = emulator
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.headers["Authorization"] = f"Bearer {emulator.api_key}"

    def send(self, method, url, body=None, timeout=30, **options):
        return self.session.request(method, url, json=body, timeout=timeout, **options)

    def api(self, method, path, body=None, **options):
        return self.send(method, self.emulator.api_url + path, body, **options)

    def jobs(self, method, path, body=None, **options):
        return self.send(method, self.emulator.jobs_url + path, body, **options)

    def patch(self, endpoint, **body):
        return self.api("PATCH", f"/serverless/{endpoint}", body)

    def workers(self, endpoint):
        return self.api("GET", f"/serverless/{endpoint}/workers").json()["workers"]

    def submit(self, endpoint, given=None, **policy):
        body = {"input": {"prompt": "Hi"} if given is None else given, "policy": policy}
        return self.jobs("POST", f"/{endpoint}/run", body)

    def status(self, endpoint, job_id):
        return self.jobs("GET", f"/{endpoint}/status/{job_id}")

    def wait_until(self, condition, step_s=1):
        for _ in range(20_000):
            if condition():
                return
            self.emulator.clock.sleep(step_s)
        raise AssertionError("it never happened")

    def run(self, endpoint, given=None, **policy):
        """Submits a job, and returns its status within a second of its end."""
        job_id = self.submit(endpoint, given, **policy).json()["id"]
        job = self.emulator.truth.jobs[-1]
        self.wait_until(lambda: job.is_finished)
        return self.status(endpoint, job_id).json()

    def open_log(self, endpoint, worker, headers=None, timeout=30, **params):
        path = f"/serverless/{endpoint}/workers/{worker}/logs"
        return self.api("GET", path, params=params, headers=headers, stream=True, timeout=timeout)

    def backlog(self, endpoint, worker, **options):
        with self.open_log(endpoint, worker, **options) as reply:
            return frames_in(next(reply.iter_content(None)))
