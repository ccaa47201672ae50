"""What became of a file that was offered to an import."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, TypeVar

from bronze.errors import ColdstartError
from bronze.files.limits import NotTextError, UnreadableFileError
from bronze.ledger import MixedDataError
from bronze.observation import Observation
from silver.imports.first_lines import DamagedJsonError, UnknownKindError
from silver.imports.options import UnclearTableError
from silver.pods.documents import UnreadableObjectsError

if TYPE_CHECKING:
    from silver.imports.cells.grid import Rejection

Result = TypeVar("Result")


class Verdict(StrEnum):
    TAKEN = "took"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    REFUSED = "refused"


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: Verdict
    # Why it was skipped or refused.
    reason: str = ""
    observation: Observation | None = None
    earlier: Observation | None = None
    # None for a log.
    n_rows: int | None = None
    rejections: list["Rejection"] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def attempt(name: str, work: Callable[[], Result], *, is_named: bool = True) -> Result | Outcome:
    """The work's result, or the outcome of a file that is at fault."""
    try:
        return work()
    except NotTextError as error:
        return Outcome(name, Verdict.REFUSED if is_named else Verdict.SKIPPED, error.reason)
    except UnreadableFileError as error:
        return Outcome(name, Verdict.REFUSED, error.reason)
    except UnknownKindError as error:
        return Outcome(name, Verdict.SKIPPED, str(error))
    except UnclearTableError as error:
        return Outcome(name, Verdict.REFUSED, f"line {error.line}: {error}")
    except (DamagedJsonError, MixedDataError, UnreadableObjectsError) as error:
        return Outcome(name, Verdict.REFUSED, str(error))
    except (OSError, MemoryError, ColdstartError):
        raise  # The machine's trouble or the lake's, which the next file would meet too.
    except (KeyboardInterrupt, SystemExit):
        raise
    # A panic in Polars is no `Exception`.
    except BaseException as error:
        return Outcome(name, Verdict.REFUSED, f"reading it failed ({type(error).__name__}: {error})"[:300])
