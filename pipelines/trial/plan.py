"""A trial as a campaign: the baseline and one change, on a copy of the endpoint."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import tomlkit
from pydantic import ValidationError

from bronze.errors import MisuseError
from bronze.lake import Lake
from bronze.redaction import REDACTED
from bronze.runpod.transport import Json
from gold.advice.changes import spellings_of
from gold.trials.applied import paths_on_volume
from gold.trials.stopping import LOOKS
from pipelines.campaign import endpoint_settings
from pipelines.campaign.catalog import Catalog
from pipelines.campaign.file import Campaign, is_concealed
from pipelines.campaign.journal import campaign_origin, read_histories
from pipelines.campaign.standing import broken_cells
from pipelines.toml_file import describe_faults
from pipelines.trial import remedy
from pipelines.trial.subject import Observed

OWN_CHANGE = "change"
WARM_JOBS = 2
# Long enough that a slow link does not let the worker stop before a warm job. A pause ends it sooner.
IDLE_TIMEOUT_S = 60
# Enough tokens for slower decoding to show, and always as many.
_SAMPLING = {"max_tokens": 128, "ignore_eos": True}
_PROMPT = {"prompt": "{nonce} Tell a long story."}
# The user's own job may load a model, or make a video.
OWN_JOB_EXECUTION_S = 300.0


@dataclass(frozen=True)
class Wanted:
    """The options of `coldstart try`."""

    budget_usd: float
    remedy: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    network_volume: str | None = None
    gpu: str | None = None
    job_input: Json | None = None
    path: str = "/v1/completions"
    wait_s: float = 900.0
    borrow: bool = False
    blind: bool = False
    seed: int = 0


def plan_trial(endpoint: Json, observed: Observed, wanted: Wanted, catalog: Catalog) -> Campaign:
    """`endpoint` is in the API's shape."""
    if not endpoint.get("gpu"):
        raise MisuseError(f"endpoint {endpoint['id']} runs on CPUs, which have no price to keep a budget by")
    if not (wanted.borrow or endpoint_settings.can_be_copied(endpoint)):
        raise endpoint_settings.cannot_copy(endpoint, "Add --borrow")
    name, variant = _variant(endpoint, observed, wanted)
    is_balanced = endpoint_settings.is_load_balancer(endpoint)
    if wanted.job_input is None and remedy.runs_worker_vllm(endpoint, observed) is False:
        raise MisuseError(
            f"endpoint {endpoint['id']} does not run worker-vllm: give a usual job with --input JSON"
        )
    default_input = _PROMPT | (_SAMPLING if is_balanced else {"sampling_params": _SAMPLING})
    limits = {"wait_s": wanted.wait_s, "blind": wanted.blind}
    stated = {
        "name": f"try-{re.sub('[^a-z0-9]', '', endpoint['id'].lower())[:8]}-{name[:23]}",
        "budget_usd": wanted.budget_usd,
        "gpus": [wanted.gpu or _usual_gpu(endpoint["gpu"], observed, catalog)],
        # One more, for the boot that fills a cache.
        "cold_starts_per_cell": LOOKS[-1] + bool(wanted.network_volume or paths_on_volume(variant["env"])),
        "stop_when_clear": True,
        "seed": wanted.seed,
        "variants": {"baseline": {}, name: variant},
        "endpoint": {
            "id" if wanted.borrow else "copy_of": endpoint["id"],
            "type": "load_balancer" if is_balanced else "queue",
            "gpu_count": endpoint["gpu"].get("count") or 1,
            "idle_timeout_s": IDLE_TIMEOUT_S,
        },
        "job": {
            "input": default_input if wanted.job_input is None else wanted.job_input,
            "path": wanted.path,
            "warm_jobs": WARM_JOBS,
        },
        "limits": limits | ({"execution_s": OWN_JOB_EXECUTION_S} if wanted.job_input else {}),
    }
    try:
        return Campaign.model_validate(stated)
    except ValidationError as error:
        raise MisuseError(describe_faults(error)) from None


def _variant(endpoint: Json, observed: Observed, wanted: Wanted) -> tuple[str, Json]:
    name, env, own_env = None, dict(wanted.env), endpoint.get("env") or {}
    if env and wanted.remedy:
        raise MisuseError("--env is a change of your own: give it or --remedy, and not both")
    if not env:
        change = remedy.choose(wanted.remedy, endpoint, observed)
        name, env = change.name, remedy.variables_of(change, endpoint, observed)
    for variable, value in env.items():
        if REDACTED in value or is_concealed(variable, value):
            raise MisuseError(
                f"{variable} would hold a secret, and a trial records the variables that it changes"
            )
    env = {variable: value for variable, value in env.items() if own_env.get(variable) != value}
    volume = (
        None if wanted.network_volume in (endpoint.get("networkVolumes") or ()) else wanted.network_volume
    )
    if not (env or volume):
        raise MisuseError(
            f"endpoint {endpoint['id']} already has {name or 'those variables'}, so there is nothing to try"
        )
    return name or OWN_CHANGE, {"env": env, "network_volume": volume, "remedy": name}


def _usual_gpu(gpu: Json, observed: Observed, catalog: Catalog) -> str:
    """One card, since a compile cache is the card's own and cards differ in speed."""
    excluded = gpu.get("excludedTypes") or ()
    allowed = [
        card
        for pool in gpu["pools"]
        for card in catalog.cards
        if card.pool == pool and card.id not in excluded
    ]
    if observed.gpu in [card.id for card in allowed] and observed.gpu:
        return observed.gpu
    return allowed[0].id if allowed else str(gpu["pools"][0])


def numbered(campaign: Campaign, lake: Lake) -> Campaign:
    """Named to go on with the same trial where that was cut short, and else as a new one."""
    histories = read_histories(lake)
    for number in itertools.count(1):
        named = campaign.model_copy(update={"name": f"{campaign.name}-{number}"})
        history = histories.get(campaign_origin(named.name))
        if not (history and history.plan):
            break
        is_over = history.is_concluded or len(history.finished) == history.plan["n_probes"]
        is_over |= bool(broken_cells(history, campaign.limits.failures_per_cell))
        if history.is_open or (not is_over and dict(history.plan["fingerprints"]) == named.fingerprints()):
            break
    return named


def as_toml(campaign: Campaign) -> str:
    try:
        return tomlkit.dumps(campaign.model_dump(mode="json", exclude_defaults=True))
    except tomlkit.exceptions.ConvertError:
        raise MisuseError("--input has a null, which a campaign file cannot hold") from None


def describe_trial(campaign: Campaign, endpoint: Json) -> str:
    """What will be done, before the costs."""
    name, variant = next(item for item in campaign.variants.items() if item[0] != campaign.baseline)
    settings = [f"{variable}={value}" for variable, value in variant.env.items()]
    settings += [f"network volume {variant.network_volume}"] * bool(variant.network_volume)
    subject = endpoint.get("name") or endpoint["id"]
    lines = [f"Trying {name} for {subject} on {campaign.gpus[0]}: {', '.join(settings)}"]
    if variant.network_volume and endpoint.get("networkVolumes"):
        lines.append(
            "That volume takes the place of the endpoint's own, so it must hold any files that it needs."
        )
    if paths_on_volume(variant.env) and not variant.network_volume:
        lines.append(
            "The trial writes its cache to the endpoint's own volume, and leaves it there."
            if endpoint_settings.has_volume(endpoint)
            else "The endpoint has no volume: make one in Runpod's console, and add --network-volume ID."
        )
    if variant.remedy and spellings_of(variant.remedy)[0].needs_image_change:
        lines.append("It needs a package in the image. Without that, its starts will fail.")
    return "\n".join(lines)
