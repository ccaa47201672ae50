"""Pages, with cursors that are opaque and good for one listing only."""

import base64
from collections.abc import Mapping

from pipelines.emulator.problem import Json, invalid
from pipelines.emulator.web.site import Incoming


def page(incoming: Incoming, listing: str, name: str, items: Mapping[int, Json]) -> Json:
    """`items` are keyed by an ascending position, which does not shift as others come and go."""
    limit = min(incoming.integer("limit", 1000, 1, 1000), incoming.site.rules.max_page_size)
    positions = list(items)
    if "cursor" in incoming.query:
        first = _position_in(incoming.query["cursor"], listing)
        positions = [position for position in positions if position >= first]
    cursor = None
    if len(positions) > limit:
        cursor = base64.urlsafe_b64encode(f"{listing}|{positions[limit]}".encode()).decode()
    return {
        name: [items[position] for position in positions[:limit]],
        "pagination": {"nextCursor": cursor, "hasNextPage": cursor is not None},
    }


def _position_in(cursor: str, listing: str) -> int:
    try:
        owner, position = base64.urlsafe_b64decode(cursor).decode().split("|")
        if owner == listing:
            return int(position)
    except ValueError:
        pass
    raise invalid("cursor: Does not belong to this listing")
