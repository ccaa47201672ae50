"""The providers' terms as a table, for queries to join."""

from silver.contract import BOOLEAN, NUMBER, TEXT, Column, Derive, Frames, LazyFrames, Table
from silver.providers import DEFAULT, PROVIDERS, kubernetes


def provider_terms(_: LazyFrames) -> Frames:
    rows: list[dict[str, object]] = [
        {"provider": terms.provider, "is_default": terms is DEFAULT, "runs_pods": False}
        | {"bill_settles_after_s": terms.bill_settles_after_s}
        for terms in PROVIDERS.values()
    ]
    rows.append({"provider": kubernetes.PROVIDER, "is_default": False, "runs_pods": True})
    return {PROVIDER_TERMS.name: PROVIDER_TERMS.frame(rows)}


PROVIDER_TERMS = Table(
    name="silver.provider_terms",
    grain="provider whose terms are known",
    key=("provider",),
    step=Derive((), provider_terms),
    has_defaults=True,
    columns=(
        Column("provider", TEXT, "The provider. Any other's rows get no pool and no billable time."),
        Column("is_default", BOOLEAN, "True for the one that is polled, and is taken where none is named."),
        Column("bill_settles_after_s", NUMBER, "From the start of an hour until its bill is final."),
        Column("runs_pods", BOOLEAN, "True for one with no snapshots or billing rules: a pod holds its GPU."),
    ),
)
