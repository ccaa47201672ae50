from tests.samples import WORKER_LOG

# Cold starts, an hour apart: eight of each image, with medians of 63.5 s and 103.5 s.
REQUESTS = "submitted_at,endpoint_id,job_id,kind,status,delay_ms,execution_ms,image,usd_per_hour\n" + "".join(
    f"2026-03-03T{hour:02}:00:00Z,ep1,job-{hour},cold,COMPLETED,{1000 * delay_s},1000,{image},3.6\n"
    for hour, (image, delay_s) in enumerate(
        [*(("a:1", s) for s in range(60, 68)), *(("a:2", s) for s in range(100, 108))]
    )
)


def write_inputs(folder):
    (folder / "requests.csv").write_text(REQUESTS)
    (folder / "worker.log").write_text(WORKER_LOG)
    return folder
