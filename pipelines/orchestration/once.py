"""Running jobs in this process, recorded where `coldstart ui` will show them."""

from collections.abc import Sequence

import dagster as dg

from bronze.errors import ColdstartError
from bronze.lake import Lake
from pipelines.orchestration.assembly import definitions
from pipelines.orchestration.instance import instance_home
from pipelines.orchestration.resources import Runpod
from pipelines.settings import Settings

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_jobs(lake: Lake, names: Sequence[str], runpod: Runpod) -> list[str]:
    """Returns the checks that failed."""
    defs, failed = definitions(Settings(lake=lake.storage.location, campaigns=()), runpod), []
    with dg.DagsterInstance.from_config(str(instance_home(lake))) as instance:
        for name in names:
            result = defs.resolve_job_def(name).execute_in_process(
                QUIET, instance=instance, raise_on_error=False
            )
            for event in result.get_step_failure_events():
                error = event.step_failure_data.error
                cause = (error.cause or error).message.strip() if error else ""
                raise ColdstartError(f"the {name} job failed: {cause}")
            checks = result.get_asset_check_evaluations()
            failed += [f"{'.'.join(c.asset_key.path)}: {c.check_name}" for c in checks if not c.passed]
    return failed
