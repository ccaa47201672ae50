from tests.gold.given import with_definitions
from tests.tables import at

CELL = {
    "endpoint_id": "e1",
    "image": "app:1",
    "gpu_pool": "ADA_24",
    "usd_per_hour": 3.6,
    "flashboot": "off",
    "provider": "runpod",
}


def request(second, delay_s=100.0, **facts):
    """By default a boot with 40 s of placement, 60 s billed, and 1 s of work."""
    row = {
        "submitted_at": at(second),
        "status": "COMPLETED",
        "delay_s": delay_s,
        "execution_s": 1.0,
        "start_kind": "boot",
        "evidence": "delay",
        "before_container_s": 40.0,
        **CELL,
        **facts,
    }
    return {"request_id": f"{row['endpoint_id']}-{row['gpu_pool']}-{second}", **with_definitions(row)}


def hourly(n, start=0, **facts):
    return [request(3600 * (start + hour), **facts) for hour in range(n)]
