"""Warns of variants that cannot work, before anything is spent on them."""

from collections.abc import Iterator

from bronze.runpod.transport import Json
from gold.trials.applied import obstacles, paths_on_volume
from pipelines.campaign.endpoint_settings import has_volume
from pipelines.campaign.file import Campaign, Variant
from silver.logs.engines.worker_vllm_env import EXTRA_ARGS, flags_in
from silver.providers import DEFAULT


def is_worker_vllm(image: str | None) -> bool:
    """By its name alone. Only its logs can tell of an image that was built on it."""
    return any(name in (image or "") for name in DEFAULT.stock_concurrency if "vllm" in name)


def variant_warnings(campaign: Campaign, original: Json | None = None) -> list[str]:
    """`original` is the endpoint to copy or borrow, if it could be read."""
    shared_env = ((original or {}).get("env") or {}) | campaign.env
    borrowed = original if campaign.endpoint.id else None
    # A path that all variants share is meant for those that have a volume.
    has_any_volume = any(variant.network_volume for variant in campaign.variants.values())
    found = [
        f"Warning: [env]: {text}" for text in _about_env(campaign, campaign.env, has_any_volume, original)
    ]
    for name, variant in campaign.variants.items():
        texts = [
            *_about_env(campaign, variant.env, bool(variant.network_volume), original),
            *_about_comparison(campaign, name, variant, shared_env),
        ]
        if variant.idle_timeout_s and borrowed and borrowed["workers"].get("idleTimeout") is None:
            texts.append(
                f"endpoint {borrowed['id']} scales by request count, and has no idle timeout to set."
            )
        found += [f"Warning: variant {name}: {text}" for text in texts]
    return found


def _about_env(
    campaign: Campaign, env: dict[str, str], is_attached: bool, original: Json | None
) -> list[str]:
    is_unread = bool(campaign.endpoint.original_id) and original is None
    is_vllm = any(is_worker_vllm(image.name) or image.engine == "worker-vllm" for image in campaign.images)
    if not campaign.images:
        is_vllm = is_unread or is_worker_vllm((original or {}).get("image"))
    texts = obstacles(
        env, has_volume=is_attached or is_unread or has_volume(original or {}), is_worker_vllm=is_vllm
    )
    if is_unread and not is_attached:
        texts += [
            f"{name} points into {DEFAULT.volume_path}, which works only if endpoint "
            f"{campaign.endpoint.original_id} has a volume of its own."
            for name in paths_on_volume(env)
        ]
    return texts


def _about_comparison(
    campaign: Campaign, name: str, variant: Variant, shared_env: dict[str, str]
) -> Iterator[str]:
    if EXTRA_ARGS in variant.env:
        lost = flags_in(shared_env.get(EXTRA_ARGS, "")).keys() - flags_in(variant.env[EXTRA_ARGS]).keys()
        if lost:
            yield f"its {EXTRA_ARGS} replaces the baseline's, and so drops --{', --'.join(sorted(lost))}."
    if variant.idle_timeout_s and not campaign.idle_ladder and name != campaign.baseline:
        yield "forced cold starts cannot show what an idle timeout does: add an [idle_ladder]."
