"""One run: each request leaves when it is due, whether or not earlier ones have been answered."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field

from bronze.errors import ColdstartError
from pipelines.sweep.client import Client
from pipelines.sweep.plan import Plan, Rate
from pipelines.sweep.reply import Record, Reply
from pipelines.sweep.stopwatch import Stopwatch

_HEARTBEAT_S = 0.01
# A heartbeat later than this, in real seconds, shows that replies lay unread.
_STALL_S = 0.02


@dataclass
class Run:
    """Filled as it goes, so that an interrupt loses nothing."""

    rate: Rate
    replies: list[Reply] = field(default_factory=list)
    stalled_s: float = 0
    stopped_by: str | None = None


async def send_load(
    run: Run, client: Client, plan: Plan, prompts: Iterator[str], watch: Stopwatch, limit_s: float
) -> None:
    if limit_s <= 0:
        run.stopped_by = "time_limit"
        return
    # Each free place under the cap, as the time at which it came free.
    places: asyncio.Queue[float] = asyncio.Queue()
    for _ in range(min(plan.max_concurrency or plan.n_requests, plan.n_requests)):
        places.put_nowait(0)

    async def send(record: Record) -> None:
        body, reply = plan.body(next(prompts)), Reply(record)
        run.replies.append(reply)
        await client.stream(plan.path, body, reply, watch, plan.timeout_s)
        places.put_nowait(watch.read())

    heartbeat = asyncio.create_task(_count_stalls(run, watch))
    try:
        async with asyncio.timeout(watch.real(limit_s)), asyncio.TaskGroup() as requests:
            for index, due_s in enumerate(plan.schedule(run.rate)):
                await watch.sleep_until(due_s)
                requests.create_task(send(Record(index, due_s, max(due_s, await places.get()))))
    except TimeoutError:
        run.stopped_by = "time_limit"
    except ExceptionGroup as failures:
        if isinstance(failures.exceptions[0], ColdstartError):
            raise failures.exceptions[0] from None
        raise
    finally:
        heartbeat.cancel()


async def _count_stalls(run: Run, watch: Stopwatch) -> None:
    while True:
        due_s = watch.read() + _HEARTBEAT_S / watch.real(1)
        await watch.sleep_until(due_s)
        if watch.real(late_s := watch.read() - due_s) > _STALL_S:
            run.stalled_s += late_s
