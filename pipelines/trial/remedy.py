"""Chooses the change to try, and spells it as an endpoint's variables."""

from bronze.errors import MisuseError
from bronze.runpod.transport import Json
from gold.advice.changes import CHANGES, NAMES, Change, change_named, spellings_of
from gold.advice.rule import version_of
from gold.advice.rules import RULES, scaling
from pipelines.campaign.variant_warnings import is_worker_vllm
from pipelines.toml_file import suggestion
from pipelines.trial.subject import Observed
from silver.providers import DEFAULT

# Those that variables alone can make.
TRIABLE = tuple(dict.fromkeys(change.name for change in CHANGES if change.env or change.flags))
_HOW_OFTEN = (
    "it changes how often a start is cold, and a trial times forced ones. `coldstart whatif` prices it, and "
    "a campaign's [idle_ladder] measures it"
)


def runs_worker_vllm(endpoint: Json, observed: Observed) -> bool | None:
    """None where neither its image's name nor its logs tell."""
    if is_worker_vllm(endpoint.get("image")) or observed.wrapper == "worker-vllm":
        return True
    return False if observed.engine else None


def choose(name: str | None, endpoint: Json, observed: Observed) -> Change:
    """`name` is a change, a remedy of `gold.advice`, or None for the first advice that can be tried."""
    if name is None:
        name = _first_advised(endpoint["id"], observed)
    elif name not in NAMES:
        name = _change_for(name, observed)
    if name not in TRIABLE:
        raise MisuseError(f"{name} cannot be tried this way: {_other_way(spellings_of(name)[0])}")
    is_vllm = runs_worker_vllm(endpoint, observed)
    engine = observed.engine if is_vllm is False else "vllm"
    version = version_of({"engine_version": observed.engine_version})
    if not (change := change_named(name, engine, version)):
        runs = f"{engine} {observed.engine_version or 'of an unknown version'}"
        raise MisuseError(f"{name} does not fit endpoint {endpoint['id']}, which runs {runs}")
    if change.flags and is_vllm is False:
        raise MisuseError(
            f"{name} is the flag {change.flags}, and only worker-vllm is known to take flags from variables. "
            "If this image reads one for it, try that with --env NAME=VALUE"
        )
    return change


def _first_advised(endpoint_id: str, observed: Observed) -> str:
    """Unasked, no trial is repeated, and none is begun that the image may not be able to run."""
    for row in observed.advice:
        for name in row["changes"]:
            if _is_ready(name) and name not in observed.tried:
                return str(name)
    version = version_of({"engine_version": observed.engine_version})
    fitting = [
        name for name in TRIABLE if not observed.engine or change_named(name, observed.engine, version)
    ]
    ways = "Try a variable of your own with --env NAME=VALUE"
    ways += f", or name a change with --remedy: {', '.join(fitting)}" * bool(fitting)
    if not observed.advice:
        raise MisuseError(
            f"the lake has no advice for endpoint {endpoint_id}: "
            f"`coldstart poll --watch` gathers its logs. {ways}"
        )
    advised = ", ".join(row["remedy"] for row in observed.advice)
    raise MisuseError(
        f"the lake has no untried advice that variables can apply for endpoint {endpoint_id}. It advises "
        f"{advised}: --remedy with one of those says how to test it. {ways}"
    )


def _change_for(remedy: str, observed: Observed) -> str:
    """The best that advice offers for this remedy, and else the first that there is."""
    names = [name for row in observed.advice if row["remedy"] == remedy for name in row["changes"]]
    names += [change.name for change in CHANGES if change.remedy == remedy]
    if names:
        return str(min(names, key=lambda name: (not _is_ready(name), name in observed.tried)))
    if remedy == scaling.REMEDY:
        raise MisuseError(f"{remedy} cannot be tried this way: {_HOW_OFTEN}")
    if remedy not in {rule.remedy for rule in RULES}:
        raise MisuseError(f"--remedy: there is no '{remedy}'; {suggestion(remedy, TRIABLE)}")
    raise MisuseError(
        f"{remedy} cannot be tried this way: its advice is no fixed setting. Try a variable of your own with "
        "--env NAME=VALUE, or compare `images` or `gpus` in a campaign"
    )


def _is_ready(name: str) -> bool:
    return name in TRIABLE and not spellings_of(name)[0].needs_image_change


def _other_way(change: Change) -> str:
    if change.endpoint:
        return _HOW_OFTEN
    if change.needs_console:
        return "only Runpod's console can set it. Do that, then judge it with `coldstart compare`"
    return "it needs a new image. Build that, and list both under `images` in a campaign"


def variables_of(change: Change, endpoint: Json, observed: Observed) -> dict[str, str]:
    kv_bytes = int((observed.kv_cache_gib or 0) * 2**30)
    if "{kv_bytes}" in change.flags and kv_bytes <= 0:
        raise MisuseError(
            f"{change.name} needs the KV cache's size from a logged boot: run `coldstart poll --watch`"
        )
    return change.variables(endpoint.get("env") or {}, volume_path=DEFAULT.volume_path, kv_bytes=kv_bytes)
