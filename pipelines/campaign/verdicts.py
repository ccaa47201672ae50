"""A campaign's verdicts on its variants: what gold needs to give them, and stopping once they are clear."""

from bronze.lake import Lake
from bronze.runpod.transport import Json
from gold.trials.stopping import FIRST_CHECK, pairs_to_next_look
from pipelines.campaign.connection import Connection
from pipelines.campaign.file import Campaign
from pipelines.lake.build import build
from pipelines.lake.reader import read_tables


def planned_variants(campaign: Campaign) -> Json:
    """The part of the journal's `planned` record that `silver.variants` reads."""
    if len(campaign.variants) < 2:
        return {}
    return {
        "variants": [
            {"variant": name, **variant.model_dump(mode="json")}
            for name, variant in campaign.variants.items()
        ],
        "baseline": campaign.baseline,
        "original_id": campaign.endpoint.original_id,
        "is_sequential": campaign.stop_when_clear,
    }


def read_verdicts(lake: Lake, name: str) -> list[Json]:
    """The campaign's rows of `gold.trials`, as last built."""
    return read_tables(lake, ["gold.trials"])["gold.trials"].filter(campaign=name).to_dicts()


class EarlyStop:
    """Builds the lake at each look of the stopping rule, so the run stops on the verdict that gold gives."""

    def __init__(self, campaign: Campaign, connection: Connection) -> None:
        self._campaign, self._connection = campaign, connection
        self._due_at_pair = FIRST_CHECK

    def conclude_if_clear(self) -> None:
        """Call it between probes, while the endpoint is paused."""
        journal = self._connection.journal
        n_pairs, n_unpaired = divmod(len(journal.history.finished), 2)
        if not self._campaign.stop_when_clear or n_unpaired or n_pairs < self._due_at_pair:
            return
        journal.use_lake(lambda: build(journal.lake))
        [trial] = read_verdicts(journal.lake, self._campaign.name)
        if trial["is_settled"]:
            journal.write("concluded", verdict=trial["verdict"])
        self._due_at_pair = n_pairs + pairs_to_next_look(min(trial["n_baseline"], trial["n_variant"]))
