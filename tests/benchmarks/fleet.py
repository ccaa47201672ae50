"""Simulated worker logs, and a table of the requests behind them, at any size."""

import json
from itertools import count

from bronze.simulated import SIMULATED_MARK
from pipelines.emulator.boot import Boot, Setup, sdk_line
from pipelines.emulator.dice import Dice
from pipelines.emulator.images import DOWNLOADING_IMAGE, Image
from pipelines.emulator.rules import Rules
from pipelines.emulator.timeline import as_datetime
from pipelines.emulator.vllm_boot import plan_vllm_boot

START = 1_704_067_200
RULES = Rules(sdk_logs_json=True)
GPUS = ("NVIDIA GeForce RTX 4090", "NVIDIA A40", "NVIDIA L4", "NVIDIA H100 PCIe")
BOOTS_PER_WORKER, JOBS_PER_BOOT, LINES_PER_BOOT = 5, 1500, 100

SDK_LINES = (
    sdk_line(RULES, "Jobs in queue: 1"),
    '(APIServer pid=58) INFO:     127.0.0.1:50000 - "POST /v1/completions HTTP/1.1" 200 OK',
    sdk_line(RULES, "Finished running generator.", "JOB"),
    sdk_line(RULES, "Finished.", "JOB"),
)
OWN_LINES = (
    "[intake] order JOB came from shop 114 with 2 photos, tier standard",
    "CLOCK,250 INFO studio.upscale: enlarged JOB to 2048x2048 in 3 passes",
    "wrote the picture for JOB to the bucket, 731904 bytes",
    "queue depth 3, 11 of 16 slots busy after JOB",
)
REQUESTS_HEADER = (
    "job_id,submitted_at,status,delay_s,execution_s,endpoint_id,worker_id,gpu,flashboot,intent,"
    "usd_per_hour,is_simulated\n"
)

# What someone would search a fleet's logs for by hand.
MARKERS = (
    "create container",
    "start container",
    "Starting vLLM",
    "Initializing a V1",
    "Time spent downloading",
    "Loading weights took",
    "Model loading took",
    "Directly load",
    "torch.compile t",
    "GPU KV cache size",
    "Graph capturing finished",
    "init engine",
    "Application startup complete",
    "Starting Serverless Worker",
    "out of memory",
    "Traceback",
)


def write_fleet(folder, n_workers, *, is_one_file=False, is_chatty=False):
    """3.9 MB a worker: five boots, each followed by 1,500 jobs of four lines. Returns the number of boots.

    A job's lines are the SDK's and the server's, or with `is_chatty` an application's, which no parser knows.
    """
    folder.mkdir()
    for worker in range(n_workers):
        dice = Dice(worker)
        with (folder / f"w{0 if is_one_file else worker:013d}.log").open("a", encoding="utf-8") as file:
            for number in range(worker * BOOTS_PER_WORKER, (worker + 1) * BOOTS_PER_WORKER):
                boot = _boot(dice, START + number * 7200)
                file.write(_text(_with_chatter(boot.lines)))
                file.write(
                    _traffic(START + number * 7200 + 3600, dice, OWN_LINES if is_chatty else SDK_LINES)
                )
    return n_workers * BOOTS_PER_WORKER


def write_boots_and_requests(folder, n_workers, boots_per_worker, requests_per_boot):
    """Logs with no traffic, and a CSV in which each boot keeps one request waiting and the rest are warm."""
    folder.mkdir()
    jobs = count()
    with (folder / "requests.csv").open("w") as table:
        table.write(REQUESTS_HEADER)
        for worker in range(n_workers):
            dice, lines = Dice(worker), []
            facts = f"endpoint{worker % 20},w{worker:013d},{GPUS[worker % 4]},{('on', 'off')[worker % 5 > 1]}"
            for number in range(boots_per_worker):
                submitted = START + (number * n_workers + worker) * 300
                boot = _boot(dice, submitted + dice.uniform(2, 20))
                lines += boot.lines
                timings = [(submitted, boot.now - submitted, "cold")]
                timings += [
                    (boot.now + 3 * n, dice.around(0.05), "warm") for n in range(1, requests_per_boot)
                ]
                table.writelines(
                    f"job{next(jobs)},{_stamp(at)},COMPLETED,{delay_s:.3f},{dice.around(1):.3f},{facts},"
                    f"{intent},1.1,true\n"
                    for at, delay_s, intent in timings
                )
            (folder / f"w{worker:013d}.log").write_text(_text(lines), encoding="utf-8")


def _boot(dice, at):
    boot = Boot(Setup(Image(), {}, GPUS[0], 24, None), dice, at)
    boot.say(f"create container {DOWNLOADING_IMAGE}", f"start container for {DOWNLOADING_IMAGE}: begin")
    boot.say(SIMULATED_MARK)
    boot.spend(None, 1)
    plan_vllm_boot(boot, must_fail=False)
    boot.start_sdk(RULES)
    return boot


def _with_chatter(lines):
    """Real boots are about twice as long as the emulator's, with dated lines that tell nothing."""
    moments = sorted(at for at, _ in lines[8:-8] * 4)[: LINES_PER_BOOT - len(lines)]
    prefix, words = "(EngineCore pid=458) INFO {:%m-%d %H:%M:%S} [misc.py:{}] ", "Unremarkable. " * 9
    chatter = [(at, prefix.format(as_datetime(at), n) + words) for n, at in enumerate(moments)]
    return sorted([*lines, *chatter], key=lambda line: line[0])


def _stamp(at):
    return f"{as_datetime(at):%Y-%m-%dT%H:%M:%S.%f}000Z"


def _text(lines):
    return "".join(f"{_stamp(at)} {text}\n" for at, text in lines)


def _traffic(hour_at, dice, job_lines):
    hour, batch = _stamp(hour_at)[:14], dice.getrandbits(32)
    lines = []
    for job in range(JOBS_PER_BOOT):
        second, fraction = f"{hour}{job // 30:02d}:{job % 30 * 2:02d}", f"{dice.randrange(10**8):08d}Z"
        job_id = f"sync-{batch:08x}-{job:04x}-4000-8000-{dice.getrandbits(48):012x}-u1"
        own = "".join(f"{second}.{n}{fraction} {line}\n" for n, line in enumerate(job_lines))
        lines.append(own.replace("JOB", job_id).replace("CLOCK", second.replace("T", " ")))
    return "".join(lines)


def write_job_results(folder, numbers):
    """A file for each, as a client saves the replies of `/status`."""
    folder.mkdir()
    for number in numbers:
        dice = Dice(number)
        result = {
            "id": f"{dice.getrandbits(32):08x}-0000-4000-8000-{number:012x}-u1",
            "status": "COMPLETED",
            "delayTime": dice.randrange(20, 3000),
            "executionTime": dice.randrange(200, 9000),
            "workerId": f"w{number % 50:013d}",
            "output": [{"choices": [{"tokens": ["Hello."]}], "usage": {"input": 12, "output": number % 200}}],
            "is_simulated": True,
        }
        (folder / f"{result['id']}.json").write_text(json.dumps(result, indent=2))


def write_requests(path, n_rows):
    """About 130 bytes a row."""
    dice = Dice(0)
    with path.open("w") as table:
        table.write(REQUESTS_HEADER)
        table.writelines(
            f"job{n},{_stamp(START + 30 * n)},COMPLETED,{dice.around(2):.3f},{dice.around(1):.3f},"
            f"endpoint{n % 20},w{n // 500:013d},{GPUS[0]},on,warm,1.1,true\n"
            for n in range(n_rows)
        )
