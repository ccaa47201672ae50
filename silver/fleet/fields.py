"""Typed look-ups in JSON. A field that is missing or of an unexpected type is None."""

from datetime import UTC, datetime
from typing import Any, TypeVar

T = TypeVar("T")


class Fields:
    def __init__(self, value: object) -> None:
        self.raw: dict[str, Any] = value if isinstance(value, dict) else {}

    def __getitem__(self, name: str) -> "Fields":
        return Fields(self.raw.get(name))

    def each(self, name: str) -> list["Fields"]:
        return [Fields(item) for item in self._of(name, list) or () if isinstance(item, dict)]

    def text(self, name: str) -> str | None:
        return self._of(name, str) or None

    def word(self, name: str) -> str | None:
        return (self.text(name) or "").lower() or None

    def texts(self, name: str) -> list[str] | None:
        items = self._of(name, list)
        return None if items is None else [item for item in items if isinstance(item, str)]

    def flag(self, name: str) -> bool | None:
        return self._of(name, bool)

    def number(self, name: str) -> float | None:
        value = self.raw.get(name)
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return float(value) if abs(value) < 2**53 else None

    def integer(self, name: str) -> int | None:
        number = self.number(name)
        return None if number is None else round(number)

    def seconds(self, name_in_ms: str) -> float | None:
        number = self.number(name_in_ms)
        return None if number is None else number / 1000

    def instant(self, name: str) -> datetime | None:
        try:
            instant = datetime.fromisoformat(self.text(name) or "")
            return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            return None

    def _of(self, name: str, kind: type[T]) -> T | None:
        value = self.raw.get(name)
        return value if isinstance(value, kind) else None
