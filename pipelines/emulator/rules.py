"""The account's limits, and a switch for each behaviour of Runpod that nobody has confirmed."""

from dataclasses import dataclass

CONTAINER_FIELDS = frozenset({"image", "args", "disk", "env", "ports", "registry"})
PLACEMENT_FIELDS = frozenset({"gpu", "cpu", "dataCenterIds", "networkVolumes", "mounts"})


@dataclass(frozen=True)
class Rules:
    worker_quota: int = 10
    calls_per_minute: int = 180
    calls_per_hour: int = 7_200
    calls_per_day: int = 86_400
    max_page_size: int = 1000
    metrics_lag_s: float = 40
    billing_lag_s: float = 600
    spare_boot_chance: float = 0.05

    # Unconfirmed.
    pause_cancels_queued_jobs: bool = False
    pause_fails_running_jobs: bool = False
    workers_outlive_pause_s: float = 0
    status_conflicts_when_paused: bool = False
    since_is_inclusive: bool = True
    log_backlog_is_grouped_by_source: bool = False
    log_streams_count_against_quota: bool = True
    billing_final_after_s: float = 5400
    spares_are_billed: bool = False
    wait_for_stop_is_billed: bool = False
    release_fields: frozenset[str] = CONTAINER_FIELDS | PLACEMENT_FIELDS
    exclusions_hold: bool = True
    priority_flashboot_price_factor: float = 1
    sdk_version: str = "1.12.0"
    sdk_logs_json: bool = True

    # The balance at the start, which falls as workers are billed.
    balance_usd: float = 100
    # What Pods and storage add to the spend rate.
    other_usd_per_hour: float = 0
    # How old the worker counts of the health route are. They have been seen to be 20 s behind.
    health_lag_s: float = 0
