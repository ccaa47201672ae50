"""The phases of a start as a chart's series: named in words, with small neighbours sharing a colour."""

from dashboards import wording as say
from dashboards.theme import PHASE_COLOURS

# A bar of all the phases would have more colours than anyone can match to a legend.
_SHARED = {
    "container and start script": ("container_start", "setup_script", "init_containers", "pod_setup"),
    "other engine set-up": ("model_setup", "engine_init_other"),
    "server, checks and pickup": ("api_server", "sdk_checks", "readiness_lag", "pickup"),
}


def series_of(phase: str) -> str:
    return next((name for name, phases in _SHARED.items() if phase in phases), say.phase(phase))


SERIES_COLOURS = {series_of(phase): colour for phase, colour in PHASE_COLOURS.items()} | {
    name: PHASE_COLOURS[phases[0]] for name, phases in _SHARED.items()
}
