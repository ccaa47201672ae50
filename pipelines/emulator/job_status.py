"""A job's status, as a reply or a webhook gives it."""

from bronze.simulated import SIMULATED_MARK
from pipelines.emulator.problem import Json
from pipelines.emulator.truth import Job


def brief_status(job: Job) -> Json:
    return {"id": job.id, "status": job.status, SIMULATED_MARK: True}


def describe_job(job: Job) -> Json:
    known = {
        "delayTime": None if job.delay_s is None else round(job.delay_s * 1000),
        "executionTime": None if job.execution_s is None else round(job.execution_s * 1000),
        "workerId": job.worker_id,
        "output": job.output if job.status == "COMPLETED" else None,
        "error": job.error if job.status == "FAILED" else None,
        "retries": job.retries if job.retries and job.is_finished else None,
    }
    return brief_status(job) | {name: value for name, value in known.items() if value is not None}
