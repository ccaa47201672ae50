"""Reading history again after an upgrade, spread over a Dask cluster.

Dagster's Dask executor cannot fan out at run time, so the pieces are dealt to a fixed number of steps.
"""

from typing import Any, cast

import dagster as dg

from pipelines.cores import n_cores
from pipelines.lake.pieces import extract, plan_pieces, share_of
from pipelines.lake.refresh import refresh
from pipelines.orchestration.resources import LakeResource, plain_failures
from pipelines.settings import DaskSettings


@dg.executor(
    name="dask",
    config_schema={"cluster": dg.Permissive()},  # type: ignore[no-untyped-call]
    requirements=dg.multiple_process_executor_requirements(),
)
def _on_dask(context: dg.InitExecutorContext) -> dg.Executor:
    """Every run loads the definitions, and only this job should pay for importing Dask."""
    from dagster_dask.executor import DaskExecutor

    [(kind, options)] = cast(dict[str, Any], context.executor_config["cluster"]).items()
    return DaskExecutor(kind, options)  # type: ignore[no-untyped-call]


def reparse_job(settings: DaskSettings) -> dg.JobDefinition:
    cluster: dict[str, dict[str, str | int]]
    if settings.address:
        cluster = {"existing": {"address": settings.address}}
    else:
        n_workers = min(n_cores(), settings.n_steps)
        cluster = {"local": {"n_workers": n_workers, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}}

    @dg.job(executor_def=_on_dask, config={"execution": {"config": {"cluster": cluster}}})
    def reparse() -> None:
        """Reads every piece of bronze that this version has not read, on Dask, and then builds."""
        publish([_read_share(index, settings.n_steps)() for index in range(settings.n_steps)])

    return reparse


def _read_share(index: int, n_shares: int) -> dg.OpDefinition:
    @dg.op(name=f"read_share_{index}", out=dg.Out(dg.Nothing))
    def read_share(context: dg.OpExecutionContext, lake: LakeResource) -> None:
        with plain_failures():
            opened = lake.open()
            pieces = [p for p in plan_pieces(opened, len(opened.ledger)) if share_of(p, n_shares) == index]
            for piece in pieces:
                extract(opened, piece)
        context.add_output_metadata({"n_pieces": len(pieces), "n_bytes": sum(p.n_bytes for p in pieces)})

    return read_share


@dg.op(ins={"after": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def publish(lake: LakeResource) -> None:
    """An ordinary build, which finds its pieces already written."""
    with plain_failures():
        refresh(lake.open(), lake.settings())
