"""A load on the collector: one webhook a connection, as Runpod would send them."""

import asyncio
import json
import os
import sys
import time
import uuid
from urllib.parse import urlsplit

from bronze.lake import Lake
from tests.benchmarks.measuring import Cost
from tests.pipelines.collecting.running import TOKEN, collector_process, landed

N_SENDERS = 32


def collector_under_load(location, n_results):
    """The collector's cost, and how long each reply took. Wall time is that of the sending alone."""
    with collector_process(str(location), "--keep", "customer") as collector:
        began_at = time.perf_counter()
        replies_s = asyncio.run(_send_all(urlsplit(collector.url), n_results))
        wall_s = time.perf_counter() - began_at
        collector.process.terminate()
        _, _, used = os.wait4(collector.process.pid, 0)
    if (n_landed := len({record["job_id"] for record in landed(Lake.at(location))})) != n_results:
        raise RuntimeError(f"{n_landed:,} of {n_results:,} acknowledged results were landed")
    peak_mb = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(wall_s, used.ru_utime + used.ru_stime, peak_mb), replies_s


async def _send_all(url, n_results):
    numbers, replies_s = iter(range(n_results)), []

    async def sender():
        for number in numbers:
            request, sent_at = _request(url, number), time.perf_counter()
            reader, writer = await asyncio.open_connection(url.hostname, url.port)
            writer.write(request)
            reply = await reader.read()
            writer.close()
            if not reply.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"the collector answered {reply!r}")
            replies_s.append(time.perf_counter() - sent_at)

    await asyncio.gather(*(sender() for _ in range(N_SENDERS)))
    return replies_s


def _request(url, number):
    body = json.dumps(
        {"id": str(uuid.uuid4()), "status": "COMPLETED", "workerId": f"w{number % 9}", "is_simulated": True}
        | {"delayTime": number % 5000, "executionTime": 900, "input": {"prompt": "word " * 200}}
        | {"output": [{"choices": [{"text": "word " * 600}], "usage": {"input": 200, "output": 600}}]}
    )
    return (
        f"POST {url.path}/chat?token={TOKEN}&customer=c{number % 50} HTTP/1.1\r\nHost: {url.netloc}\r\n"
        f"Connection: close\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
