"""The checks that a run makes before it spends."""

from bronze.runpod.errors import ForbiddenError
from bronze.runpod.grants import Grant
from pipelines.campaign.boot_watch import logs_refused
from pipelines.campaign.connection import Connection
from pipelines.campaign.file import Limits
from pipelines.doctor.preflight import check_before_spending


def check_account(connection: Connection, endpoint_id: str, limits: Limits, allowance_usd: float) -> None:
    account = connection.account
    try:
        warnings = check_before_spending(
            account.transport,
            endpoint_id,
            budget_usd=allowance_usd,
            needs_logs=not limits.blind,
            waits=account.log_waits,
        )
    except ForbiddenError as error:
        if error.grant == Grant.GRAPHQL_READ:
            raise logs_refused() from None
        raise
    for warning in warnings:
        connection.say(warning)
