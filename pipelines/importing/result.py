"""Runs an import to its end, and returns what became of each file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bronze.errors import ColdstartError
from bronze.lake import Lake
from pipelines.importing.folders import files_under
from pipelines.importing.instructions import Instructions
from pipelines.importing.landing import import_files
from pipelines.importing.outcomes import Outcome, Verdict
from pipelines.importing.overruling import unknown_gpus
from pipelines.importing.summary import describe_outcome, describe_totals, has_succeeded
from pipelines.safe_text import safe_text


@dataclass(frozen=True, repr=False)
class ImportResult:
    # Each has a name, a verdict, a reason, n_rows, rejections and notes.
    files: list[Outcome]
    # On the import as a whole.
    notes: list[str]

    @property
    def counts(self) -> Counter[Verdict]:
        """Files by verdict: took, updated, unchanged, skipped or refused."""
        return Counter(file.verdict for file in self.files)

    def __repr__(self) -> str:
        totals = describe_totals(self.counts, sum(len(file.rejections) for file in self.files))
        return "\n".join(
            [*self.notes, *(line for file in self.files for line in describe_outcome(file)), totals]
        )


class ImportFailedError(ColdstartError):
    """A file was refused, or none could be used. The others were landed, as `result` says."""

    result: ImportResult


def import_paths(lake: Lake, paths: Sequence[str], instructions: Instructions) -> ImportResult:
    outcomes = list(import_files(lake, files_under(paths), instructions))
    result = ImportResult(outcomes, [*map(safe_text, unknown_gpus(instructions.labels))])
    if not has_succeeded(result.counts):
        faulty = [file for file in outcomes if file.verdict is Verdict.REFUSED] or outcomes
        lines = [line for file in faulty for line in describe_outcome(file)]
        error = ImportFailedError("\n".join([describe_totals(result.counts, 0), *lines]))
        error.result = result
        raise error
    return result
