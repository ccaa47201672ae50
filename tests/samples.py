"""Small invented inputs for tests of whole commands."""

# ruff: noqa: E501

from pathlib import Path

REQUESTS = """\
submitted_at,endpoint_id,job_id,kind,status,delay_ms,execution_ms,worker_id,gpu,image,flashboot,usd_per_hour
2026-03-02T10:00:00Z,ep1,job-1,cold,COMPLETED,100000,1000,abcdefgh123456,4090,demo,off,3.6
2026-03-02T10:01:42Z,ep1,job-2,warm,COMPLETED,50,500,abcdefgh123456,4090,demo,off,3.6
2026-03-02T11:00:00Z,ep1,job-3,cold,COMPLETED,60000,1000,abcdefgh654321,4090,demo,off,3.6
"""

WORKER_LOG = """\
2026-03-02T10:00:10Z create container example/worker:1
2026-03-02T10:00:12Z start container for example/worker:1: begin
2026-03-02T10:00:14.000000000Z 2026-03-02 10:00:14,000 INFO root: Starting vLLM: vllm serve --model example/tiny
2026-03-02T10:00:40.000000000Z INFO 03-02 10:00:40 [core.py:1] Initializing a V1 LLM engine (v0.30.0) with config: \
model='example/tiny'
2026-03-02T10:01:00.000000000Z INFO 03-02 10:01:00 [loader.py:1] Loading weights took 10.00 seconds
2026-03-02T10:01:01.000000000Z INFO 03-02 10:01:01 [runner.py:1] Model loading took 2.0 GiB memory and 15.0 seconds
2026-03-02T10:01:25.000000000Z INFO 03-02 10:01:25 [monitor.py:1] torch.compile took 20.00 s in total
2026-03-02T10:01:33.000000000Z INFO 03-02 10:01:33 [entry.py:1] Starting vLLM server on http://127.0.0.1:8000
2026-03-02T10:01:34.000000000Z INFO:     Application startup complete.
2026-03-02T10:01:40.000000000Z {"requestId": null, "message": "Jobs in progress: 1", "level": "INFO"}
2026-03-02T10:02:10Z stop container 0123abcd
"""


def write_samples(folder: Path) -> Path:
    """Three requests, and the log of the 80 s boot that the first waited for."""
    folder.mkdir(exist_ok=True)
    (folder / "requests.csv").write_text(REQUESTS)
    (folder / "abcdefgh123456.log").write_text(WORKER_LOG)
    return folder
