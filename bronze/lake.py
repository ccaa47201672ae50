"""A lake: its format version, and the one way to land something in it."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Self

from bronze.errors import ColdstartError, MisuseError
from bronze.ledger import MANIFEST, Entry, Ledger
from bronze.objects import put_object, read_object
from bronze.observation import Kind, Landed, Observation
from bronze.redaction import redact_json, redact_text
from bronze.storage import STAGING, LocalStorage, Storage

FORMAT = 1
FORMAT_KEY = "lake.json"
# Folders whose files a lake replaces or deletes as it sees fit.
DERIVED_FOLDERS = ("silver", "gold", "report")


class Lake:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.ledger = Ledger(storage)
        self._refuse_unknown_format()

    @classmethod
    def at(cls, location: str | Path) -> Self:
        """Open a lake. Nothing is created until something is written."""
        if "://" in str(location):
            return cls(_remote_storage(str(location)))
        if Path(location).is_file():
            raise ColdstartError(f"{location} is a file, and a lake is a folder: name another with --lake")
        return cls(LocalStorage(Path(location)))

    def __reduce__(self) -> tuple[Callable[[str], Self], tuple[str]]:
        """Another process opens it for itself."""
        return self.at, (self.storage.location,)

    def exists(self) -> bool:
        return self.storage.exists(FORMAT_KEY)

    def create(self) -> None:
        if not self.exists():
            self._refuse_foreign_files()
            self.storage.put_if_absent(FORMAT_KEY, json.dumps({"format": FORMAT}).encode() + b"\n")

    def store(
        self,
        kind: Kind,
        content: bytes | Iterable[bytes],
        *,
        origin: str,
        observed_at: datetime,
        labels: Mapping[str, str] | None = None,
        options: Mapping[str, str] | None = None,
        replaces: Sequence[str] = (),
        batch: dict[str, bytes] | None = None,
    ) -> Observation:
        """Redact and store UTF-8 content. It counts for nothing until `commit` names it.

        With a `batch`, pass that to `storage.put_many` before the commit.
        """
        if not batch:
            self.create()
        chunks = [content] if isinstance(content, bytes) else content
        sha256, n_bytes = put_object(self.storage, chunks, batch)
        return Observation(
            kind=kind.value,
            origin=redact_text(origin),
            observed_at=observed_at.astimezone(UTC),
            sha256=sha256,
            n_bytes=n_bytes,
            labels=redact_json(dict(labels or {})),
            options=redact_json(dict(options or {})),
            replaces=tuple(replaces),
        )

    def commit(self, observations: Sequence[Observation], *, is_simulated: bool) -> Entry:
        """Land the observations, all or none. Call `ledger.refuse_mixing` before storing them."""
        return self.ledger.append(observations, is_simulated=is_simulated)

    def read(self, observation: Observation) -> Landed:
        return Landed(observation, lambda: read_object(self.storage, observation.sha256, observation.n_bytes))

    def observations(self, kinds: Collection[str] | None = None) -> list[Observation]:
        """Those that count, oldest first: none that was replaced or withdrawn."""
        landed = [observation for entry in self.ledger.entries() for observation in entry.observations]
        replaced = {old for observation in landed for old in observation.replaces}
        return [
            observation
            for observation in landed
            if (kinds is None or observation.kind in kinds) and observation.id not in replaced
        ]

    def latest(self, kind: Kind, origin: str | None = None, *, since_entry: int = 0) -> Observation | None:
        for entry in self.ledger.newest_first():
            if entry.number < since_entry:
                break
            for observation in reversed(entry.observations):
                if observation.kind == kind and origin in (None, observation.origin):
                    return observation
        return None

    def _refuse_foreign_files(self) -> None:
        """A folder that is not yet a lake may hold someone's own files under the names that a lake uses."""
        at_risk = chain(
            filter(self.storage.exists, [MANIFEST]),
            *map(self.storage.walk, DERIVED_FOLDERS),
            (key for key in self.storage.walk(STAGING) if not re.fullmatch(r"\w+/[0-9a-f]{32}", key)),
        )
        # They are a lake's own if it has lost only its format file, or another process has just made it.
        if (key := next(at_risk, None)) and not (self.ledger.stored_length() or self.exists()):
            raise MisuseError(
                f"{self.storage.location} is not a lake, and one made there could overwrite or delete its "
                f"{key}: name another folder with --lake"
            )

    def _refuse_unknown_format(self) -> None:
        content = self.storage.get(FORMAT_KEY)
        if content is None:
            return
        try:
            found = int(json.loads(content)["format"])
        except (ValueError, KeyError, TypeError):
            raise ColdstartError(
                f'{FORMAT_KEY} in {self.storage.location} is damaged: it should read {{"format": {FORMAT}}}'
            ) from None
        if found > FORMAT:
            raise ColdstartError(
                f"the lake at {self.storage.location} has format {found}, and this coldstart reads up to "
                f"format {FORMAT}: upgrade coldstart"
            )


def _remote_storage(url: str) -> Storage:
    if not url.startswith("s3://"):
        raise MisuseError(f"a lake is a folder or s3://bucket/prefix, not {url}")
    try:
        from bronze.s3.storage import S3Storage
    except ModuleNotFoundError:
        raise ColdstartError("a lake on S3 needs boto3: install coldstart with its `s3` extra") from None
    return S3Storage(url)
