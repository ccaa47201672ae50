"""The providers' terms as a table, for queries to join."""

from silver.contract import BOOLEAN, NUMBER, TEXT, Column, Derive, Frames, LazyFrames, Table
from silver.providers import DEFAULT, PROVIDERS


def provider_terms(_: LazyFrames) -> Frames:
    rows = [
        {"is_default": terms is DEFAULT}
        | {name: getattr(terms, name) for name in PROVIDER_TERMS.schema if name != "is_default"}
        for terms in PROVIDERS.values()
    ]
    return {PROVIDER_TERMS.name: PROVIDER_TERMS.frame(rows)}


PROVIDER_TERMS = Table(
    name="silver.provider_terms",
    grain="provider whose pools and billing rules are known",
    key=("provider",),
    step=Derive((), provider_terms),
    has_defaults=True,
    columns=(
        Column("provider", TEXT, "The provider. Any other's rows get no pool and no billable time."),
        Column("is_default", BOOLEAN, "True for the one that is polled, and is taken where none is named."),
        Column("bill_settles_after_s", NUMBER, "From the start of an hour until its bill is final."),
    ),
)
