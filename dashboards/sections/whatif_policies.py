from dashboards.section import CHANGES, Data, Drawing, Section
from dashboards.theme import Layout
from dashboards.whatif import cost_against_wait


def draw(data: Data, layout: Layout) -> Drawing | None:
    real = data.rows.filter(is_probe_traffic=False)
    return cost_against_wait(real, layout) if real["cost_per_month_usd"].count() else None


SECTION = Section(
    position=106,
    chapter=CHANGES,
    question="What would another scaling policy cost?",
    how_to_read=(
        "Each endpoint's own arrivals, replayed with its measured boots under other idle timeouts and with "
        "workers always on. Lower left is better: cheaper, and a shorter wait for the unluckiest twentieth "
        "of callers. Rings mark today's policy and the recommended one."
    ),
    cannot_show=(
        "Traffic unlike that replayed. Replays of a campaign's test requests are in the table only."
    ),
    query="from gold.whatif_policies order by endpoint_id, gpu_pool, kind desc, idle_timeout_s",
    columns=(
        "endpoint_id gpu_pool policy is_current is_probe_traffic n_requests cold_start_share wait_p50_s "
        "wait_p95_s cost_per_job_usd cost_per_month_usd is_cost_upper_bound"
    ),
    needs="an endpoint's real requests, several of its boots, and a price",
    command="coldstart import FILE --set usd_per_hour=PRICE",
    draw=draw,
)
