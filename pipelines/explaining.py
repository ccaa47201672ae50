"""Explains log files with no lake: their boots, each with its phases and advice."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bronze.errors import ColdstartError, MisuseError
from bronze.files.decoding import peek
from bronze.files.limits import whole_text
from bronze.files.opening import STANDARD_INPUT, open_texts
from bronze.redaction import redact_stream, redact_text
from dashboards.explain.account import Account, account_of
from dashboards.explain.pod import summary_of_pods, with_pod
from dashboards.explain.summary import FEW_BOOTS, Summary, summary_of
from gold.advice.ranking import advice_for
from gold.comparison.outliers import Outlier, outliers, worker
from pipelines.explaining_pods import advice_facts, pod_to_json, with_pods
from pipelines.notes import OnNote, collected_notes
from pipelines.output_files import refuse_to_overwrite
from pipelines.settings_file import read_markers
from silver.imports.kinds import HEAD_BYTES
from silver.logs.boot import Boot
from silver.logs.parse import boots_in_files
from silver.pods.documents import UnreadableObjectsError, is_from_kubectl, read_objects
from silver.pods.history import Record
from silver.pods.objects import checked, records_in
from silver.pods.starts import Start


@dataclass(frozen=True, repr=False)
class ExplainedBoot:
    """`boot["outcome"]` gives any column of silver.boots."""

    _boot: Boot
    advice: Sequence[Mapping[str, Any]]
    # Set where one phase took far longer than in the same worker's other boots.
    outlier: Outlier | None = None
    _start: Start | None = None

    def __getitem__(self, column: str) -> Any:
        return self._boot[column]

    def __repr__(self) -> str:
        account = self.account()
        return f"<{account.title} ({account.origin}): {account.verdict}>"

    @property
    def phases(self) -> dict[str, float]:
        """Seconds by phase, in order."""
        return self._boot.phases

    def account(self) -> Account:
        """The boot in words and rows, as the terminal and the page show it."""
        account = account_of(self._boot, self.advice, self.outlier)
        if not self._start:
            return account
        return with_pod(account, self._start, sum(step.seconds for step in self._boot.steps))

    def to_json(self) -> dict[str, Any]:
        return self._boot.to_json() | {
            "advice": self.advice,
            "outlier": self.outlier and self.outlier._asdict(),
            "pod": self._start and pod_to_json(self._start),
        }


class Explanation(list[ExplainedBoot]):
    """A list of boots, with notes on how the files were read."""

    def __init__(self, boots: Iterable[ExplainedBoot], notes: Sequence[str]) -> None:
        super().__init__(boots)
        self.notes = list(notes)

    def to_json(self) -> list[dict[str, Any]]:
        return [boot.to_json() for boot in self]

    def shown(self, *, all_boots: bool = False) -> tuple[Summary | None, dict[str, Account]]:
        """A summary if there are many boots, and the boots to show in full under their headings."""
        summary = summary_of([boot._boot for boot in self]) if len(self) > FEW_BOOTS else None
        if summary and (pods := summary_of_pods([boot._start for boot in self if boot._start])).entries:
            summary.sections.append(pods)
        reasons = summary.examples if summary and not all_boots else dict.fromkeys(range(len(self)), "")
        return summary, {
            f"Boot {position + 1:,} of {len(self):,}" + f", {why}" * bool(why): self[position].account()
            for position, why in reasons.items()
        }

    def to_html(self, *, all_boots: bool = False) -> str:
        """The annotated boots as a whole page. Many boots are summed up, unless `all_boots` is set."""
        from dashboards.explain.page import page_of

        summary, accounts = self.shown(all_boots=all_boots)
        return page_of(list(accounts.values()), list(accounts), summary)


def explain(files: Sequence[str], *, timezone: str | None = None, year: int | None = None) -> Explanation:
    with collected_notes() as (notes, note):
        records: list[Record] = []
        logged = boots_in_files(
            _logs(files, records, note), timezone=timezone, year=year, markers=read_markers(), on_note=note
        )
        pairs = with_pods(logged, records, note)
        boots, starts = [boot for boot, _ in pairs], [start for _, start in pairs]
        if not boots:
            where = ", ".join("standard input" if file == STANDARD_INPUT else file for file in files)
            note(
                f"No boot found in {where}: "
                "no line shows the start of a container, a Runpod handler or a known engine."
            )
    far = map(outliers(boots, worker).get, range(len(boots)))
    return Explanation(
        map(ExplainedBoot, boots, advice_for(boots, [*map(advice_facts, starts)]), far, starts), notes
    )


def check_page_path(path: Path, files: Sequence[str]) -> None:
    if path.exists() and any(Path(file).exists() and path.samefile(file) for file in files):
        raise MisuseError(f"--html {path} would overwrite the log itself: name another file")
    # An empty file is what `mktemp` leaves, unless `--html logs/*.log` picked a log that is still empty.
    is_like_a_log = bool(path.suffix) and any(file.endswith(path.suffix) for file in files)

    def is_ours(head: bytes) -> bool:
        is_page = head.startswith(b"<!doctype html>") and b"<title>coldstart explain</title>" in head
        return is_page or not (head or is_like_a_log)

    refuse_to_overwrite(path, "explain --html", is_ours)


def _logs(files: Sequence[str], records: list[Record], note: OnNote) -> Iterator[tuple[str, Iterator[bytes]]]:
    """What kubectl printed of pods and events goes to `records` instead."""
    for file in files:
        if Path(file).is_dir():
            raise MisuseError(f"{file} is a folder: name the logs in it, as in {Path(file) / '*.log'}")
        for member in open_texts(file, measure_first=True):
            name = redact_text(member.name.encode(errors="replace").decode())
            head, chunks = peek(member.chunks(), HEAD_BYTES)
            if is_from_kubectl(head.decode(errors="ignore")):
                records += _records(name, whole_text(name, chunks), note)
            else:
                yield name, redact_stream(chunks)
            for text in member.notes:
                note(f"{name}: {text}")


def _records(name: str, text: str, note: OnNote) -> list[Record]:
    try:
        objects = read_objects(text)
        records = checked(records_in(objects.to_lines().splitlines(), name))
    except UnreadableObjectsError as error:
        raise ColdstartError(f"{name}: {error}") from None
    for said in objects.notes:
        note(f"{name}: {said}")
    return records
