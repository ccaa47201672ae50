"""What should each endpoint change first?"""

from gold.advice.cases import MAX_EXAMPLES
from gold.advice.ranking import ranked
from gold.advice.rules import RULES, scaling
from gold.advice.starts import INPUTS, starts_in_lake
from gold.advice.tried import following
from gold.lineage import behind
from silver.contract import (
    BOOLEAN,
    INSTANT,
    INTEGER,
    NUMBER,
    TEXT,
    TEXT_LIST,
    Check,
    Column,
    Derive,
    Frames,
    LazyFrames,
    Subject,
    Table,
)

# They are only joined, or summed within a boot or a request, and the starts are sorted afterwards.
_LARGE = (
    *("silver.requests", "silver.request_phases", "silver.starts", "silver.boots", "silver.boot_steps"),
    "gold.start_costs",
)


def advice(tables: LazyFrames) -> Frames:
    names, advise = ADVICE.schema.names(), following(tables["gold.trials"])
    rows = [
        {name: said[name] if name in said else case.get(name) for name in names}
        for case, said in ranked(RULES, starts_in_lake(tables), scope="subject", advise=advise)
    ]
    return {ADVICE.name: ADVICE.frame(scaling.with_scaling(rows, tables))}


ADVICE = Table(
    name="gold.advice",
    grain="endpoint and remedy; starts with no endpoint are grouped by engine and model",
    key=("subject", "rank"),
    subject=Subject.DECISIONS,
    worst_first="rank",
    step=Derive((*INPUTS, *scaling.INPUTS, "gold.trials"), advice, unordered=_LARGE),
    columns=(
        Column("subject", TEXT, "The endpoint, or for starts with none, their engine and model."),
        Column("rank", INTEGER, "The remedy's place for its subject, from 1: by the saving to expect."),
        Column("remedy", TEXT, f"One of {', '.join(rule.remedy for rule in RULES)}, {scaling.REMEDY}."),
        Column("title", TEXT, "The remedy in a few words."),
        Column("basis", TEXT, "measured (against like starts with the remedy), replayed or upper_bound."),
        Column("saving_s", NUMBER, "The mean saving of one of `n_boots`."),
        Column("saving_total_s", NUMBER, "The saving over all of them."),
        Column("saving_billed_s", NUMBER, "The part of it known to be billed. Placement and pull are not."),
        Column("saving_usd", NUMBER, "That part, where it has a price. Null if the remedy buys GPU time."),
        Column("spent_total_s", NUMBER, "The time that they spent on what the remedy shortens."),
        Column("n_boots", INTEGER, "The starts at fault that the saving is worked out on."),
        Column("n_controls", INTEGER, "For a measured saving, the like starts that had the remedy."),
        Column("evidence", TEXT, "What the starts show, in a sentence."),
        Column("saving", TEXT, "The saving and its basis, in a sentence."),
        Column("setting", TEXT, "What to set, for the engine and version of the latest of them."),
        Column("is_serving_slower", BOOLEAN, "True where that setting slows serving."),
        Column("caveats", TEXT_LIST, "What the setting needs or costs, and what the evidence lacks."),
        Column("alternatives", TEXT_LIST, "Other settings to the same end, each with its own caveat."),
        Column("overlaps", TEXT_LIST, "The subject's remedies that save some of the same seconds."),
        Column("endpoint_id", TEXT, "The endpoint."),
        Column("engine", TEXT, "The engine of the latest start at fault."),
        Column("engine_version", TEXT, "Its version."),
        Column("model", TEXT, "Its model."),
        Column("first_at", INSTANT, "When the first of them began."),
        Column("last_at", INSTANT, "When the last began."),
        Column("start_ids", TEXT_LIST, f"The latest {MAX_EXAMPLES} of them in silver.starts."),
        Column("request_ids", TEXT_LIST, f"The latest {MAX_EXAMPLES} of their requests."),
        Column("change", TEXT, "The name of `setting`, where it is one of the named changes."),
        Column("changes", TEXT_LIST, "The named changes among `setting` and `alternatives`, best first."),
        Column("saving_s_per_month", NUMBER, "If replayed or tried, the waiting that it saves in a month."),
        Column("saving_usd_per_month", NUMBER, "Its saving in a month's cost: negative where it costs more."),
        Column("expected_s", NUMBER, "The saving to expect of one start: the measured one, or an estimate."),
        Column("expected_total_s", NUMBER, "The saving to expect over all of `n_boots`."),
        Column("trial", TEXT, "The campaign in gold.trials that measured the saving, if one did."),
        Column("provider", TEXT, "Their provider. Any but the default one is named in `subject` too."),
    ),
    checks=(
        Check(
            "savings_are_within_the_time_spent",
            "No remedy saves more than the starts spent, or more billed time than it saves.",
            "select * from gold.advice where saving_total_s not between 0 and spent_total_s + 0.002 "
            "or saving_billed_s > saving_total_s + 0.002",
        ),
    ),
    lineage=(
        behind("silver.starts", "list_contains(answer.start_ids, source.start_id)"),
        behind("silver.requests", "list_contains(answer.request_ids, source.request_id)"),
        behind(
            "gold.whatif_policies",
            f"answer.remedy = '{scaling.REMEDY}' and answer.endpoint_id = source.endpoint_id",
            "source.is_current or source.is_recommended",
        ),
    ),
)
