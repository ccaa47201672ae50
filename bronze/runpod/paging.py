"""Following `pagination.nextCursor` to the last page."""

from collections.abc import Callable, Mapping

from bronze.runpod.errors import RunpodError
from bronze.runpod.transport import Json

DEFAULT_LIMIT = 1000


def all_pages(get: Callable[[Mapping[str, str]], Json], items: str) -> Json:
    """The first page's body, with the `items` of every page."""
    pages: list[Json] = []
    cursors: set[str] = set()
    params: dict[str, str] = {}
    while True:
        try:
            page = get(params)
        except RunpodError as error:
            # 413 asks for a smaller page.
            limit = int(params.get("limit", DEFAULT_LIMIT)) // 4
            if error.status != 413 or not limit:
                raise
            params["limit"] = str(limit)
            continue
        if not isinstance(page.get(items), list):
            raise RunpodError(f"the reply has no list of {items}: check the [runpod] URLs")
        pages.append(page)
        pagination = page.pop("pagination", None) or {}
        cursor = pagination.get("nextCursor")
        if not cursor or pagination.get("hasNextPage") is False:
            return {**pages[0], items: [item for page in pages for item in page[items]]}
        if cursor in cursors:
            raise RunpodError(f"the pages of {items} go round in a circle")
        cursors.add(cursor)
        params["cursor"] = cursor
