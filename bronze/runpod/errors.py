"""What can go wrong with a call. No message holds the key or an unredacted body."""

from bronze.errors import ColdstartError


class RunpodError(ColdstartError):
    """A call failed. Unless a subclass says otherwise, Runpod refused it and nothing changed."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        # None where no reply came.
        self.status = status


class UnauthorizedError(RunpodError):
    """401: the key is wrong, revoked or expired."""


class ForbiddenError(RunpodError):
    """403: the key's scope does not cover this."""

    def __init__(self, message: str, status: int | None = None, grant: str | None = None) -> None:
        super().__init__(message, status)
        # The one that the key lacks, as in `grants.Grant`. None where the refusal does not tell.
        self.grant = grant


class NotFoundError(RunpodError):
    """404: the endpoint, worker or job is gone."""


class EndpointPausedError(RunpodError):
    """409 on a submit. No job was made, so it is safe to send again."""


class RateLimitedError(RunpodError):
    """The quota is spent for longer than one call will wait. The call took no effect."""

    def __init__(self, message: str, retry_after_s: float) -> None:
        super().__init__(message, 429)
        self.retry_after_s = retry_after_s


class UnavailableError(RunpodError):
    """No usable reply came. The call is safe to repeat, though a patch or delete may have taken effect."""


class FateUnknownError(RunpodError):
    """A submit or a create may have taken effect. Sending it again could pay for it twice."""
