from dashboards.section import Data, Drawing, Section
from dashboards.theme import Layout
from dashboards.whatif import cost_against_wait


def draw(data: Data, layout: Layout) -> Drawing | None:
    return cost_against_wait(data.rows, layout) if data.rows["cost_per_month_usd"].count() else None


SECTION = Section(
    position=106,
    question="What would another scaling policy cost?",
    how_to_read=(
        "Each endpoint's own arrivals, replayed with its measured boots under other idle timeouts and with "
        "workers always on. Lower left is better: cheaper, and a shorter wait for the unluckiest twentieth "
        "of callers. Rings mark today's policy and the recommended one."
    ),
    cannot_show=(
        "Traffic unlike that replayed. Where the arrivals are a campaign's probes, give the whatif command "
        "your real ones."
    ),
    query="from gold.whatif_policies order by endpoint_id, gpu_pool, kind desc, idle_timeout_s",
    columns=(
        "endpoint_id gpu_pool policy is_current is_probe_traffic n_requests cold_start_share wait_p50_s "
        "wait_p95_s cost_per_job_usd cost_per_month_usd is_cost_upper_bound"
    ),
    needs="an endpoint's requests and several of its boots",
    command="coldstart campaign run FILE",
    draw=draw,
)
