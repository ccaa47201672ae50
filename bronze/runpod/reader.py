"""The calls that only look. All are GETs, and none changes the account or wakes a worker."""

from datetime import datetime

from bronze.runpod.funds import Limits, balance_usd_in, limits_in
from bronze.runpod.log_stream import LogSource, LogStream, rfc3339
from bronze.runpod.paging import all_pages
from bronze.runpod.transport import Json, Transport, path_of

METRICS = ("requests", "cold-starts", "workers")


class Reader:
    """A `Json` result is Runpod's own, unredacted, with the items of all its pages."""

    def __init__(self, transport: Transport, *, is_first_page_only: bool = False) -> None:
        self.transport = transport
        self.clock = transport.clock
        # One call for each route, and its reply as it came, whatever its shape.
        self._is_first_page_only = is_first_page_only

    def endpoints(self) -> Json:
        return self._paged(path_of("serverless"), "endpoints")

    def endpoint(self, endpoint_id: str) -> Json:
        return self.transport.get(self.transport.api, path_of("serverless", endpoint_id))

    def workers(self, endpoint_id: str) -> Json:
        return self._paged(path_of("serverless", endpoint_id, "workers"), "workers")

    def releases(self, endpoint_id: str) -> Json:
        return self._paged(path_of("serverless", endpoint_id, "releases"), "releases")

    def health(self, endpoint_id: str) -> Json:
        """From the job host, so it costs none of the management quota."""
        return self.transport.get(self.transport.jobs, path_of(endpoint_id, "health"))

    def metrics(self, endpoint_id: str, metric: str, start: datetime, end: datetime) -> Json:
        """Hourly buckets of one of `METRICS`."""
        path = path_of("serverless", endpoint_id, "metrics", metric)
        return self._paged(path, "records", startTime=rfc3339(start), endTime=rfc3339(end), interval="1h")

    def billing(self, start: datetime, end: datetime, endpoint_id: str | None = None) -> Json:
        """Hourly buckets, of one endpoint or of all."""
        params = {"bucketSize": "hour", "startTime": rfc3339(start), "endTime": rfc3339(end)}
        if endpoint_id:
            params["serverlessId"] = endpoint_id
        return self._paged(path_of("billing", "serverless"), "records", **params)

    def catalog(self) -> Json:
        return self._paged(path_of("catalog", "gpus"), "gpus", include="AVAILABILITY", product="SERVERLESS")

    def balance(self) -> Json:
        return self.transport.get(self.transport.api, path_of("billing", "balance"))

    def limits(self) -> Json:
        return self.transport.get(self.transport.api, path_of("account", "limits"))

    def balance_usd(self) -> float:
        """Needs Billing Read."""
        return balance_usd_in(self.balance())

    def spending(self) -> Limits:
        """What is billing now, and the account's limits. Needs Account Read, which a scoped key may lack."""
        return limits_in(self.limits())

    def logs(self, source: LogSource, start: datetime) -> LogStream:
        return LogStream(self.transport, source, start)

    def _paged(self, path: str, items: str, **params: str) -> Json:
        if self._is_first_page_only:
            return self.transport.get(self.transport.api, path, params)
        return all_pages(lambda page: self.transport.get(self.transport.api, path, {**params, **page}), items)
