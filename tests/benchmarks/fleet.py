"""Simulated worker logs, and a table of the requests behind them, at any size."""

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


def write_fleet(folder, n_workers, *, is_one_file=False):
    """3.9 MB a worker: five boots, each followed by 1,500 jobs of four lines. Returns the number of boots."""
    folder.mkdir()
    for worker in range(n_workers):
        dice = Dice(worker)
        with (folder / f"w{0 if is_one_file else worker:013d}.log").open("a", encoding="utf-8") as file:
            for number in range(worker * BOOTS_PER_WORKER, (worker + 1) * BOOTS_PER_WORKER):
                boot = _boot(dice, START + number * 7200)
                file.write(_text(_with_chatter(boot.lines)))
                file.write(_traffic(START + number * 7200 + 3600, dice))
    return n_workers * BOOTS_PER_WORKER


def write_boots_and_requests(folder, n_workers, boots_per_worker, requests_per_boot):
    """Logs with no traffic, and a CSV in which each boot keeps one request waiting and the rest are warm."""
    folder.mkdir()
    jobs = count()
    with (folder / "requests.csv").open("w") as table:
        table.write(
            "job_id,submitted_at,status,delay_s,execution_s,endpoint_id,worker_id,gpu,flashboot,intent,"
            "usd_per_hour,is_simulated\n"
        )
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


def _traffic(hour_at, dice):
    hour, batch = _stamp(hour_at)[:14], dice.getrandbits(32)
    queued = sdk_line(RULES, "Jobs in queue: 1")
    served = '(APIServer pid=58) INFO:     127.0.0.1:50000 - "POST /v1/completions HTTP/1.1" 200 OK'
    ran, done = (sdk_line(RULES, text, "{}") for text in ("Finished running generator.", "Finished."))
    lines = []
    for job in range(JOBS_PER_BOOT):
        second, fraction = f"{hour}{job // 30:02d}:{job % 30 * 2:02d}.", f"{dice.randrange(10**8):08d}Z"
        job_id = f"sync-{batch:08x}-{job:04x}-4000-8000-{dice.getrandbits(48):012x}-u1"
        lines.append(
            f"{second}0{fraction} {queued}\n{second}1{fraction} {served}\n"
            f"{second}2{fraction} {ran.replace('{}', job_id)}\n"
            f"{second}3{fraction} {done.replace('{}', job_id)}\n"
        )
    return "".join(lines)
