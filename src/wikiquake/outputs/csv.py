"""Events as CSV for a spreadsheet: one row an event."""

import csv
import io
from collections.abc import Callable

from wikiquake.model.detection import Detection
from wikiquake.model.events import Event
from wikiquake.outputs.flat import EVENT_FIELDS, LIST_SEPARATOR, NEWS_FIELDS, Value, timestamp
from wikiquake.outputs.untrusted import plain

_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_COLUMNS: dict[str, Callable[[Event], Value]] = {
    **EVENT_FIELDS,
    "url": lambda event: event.pages[0].url,
    "wikis": lambda event: LIST_SEPARATOR.join(dict.fromkeys(page.wiki for page in event.pages)),
    "edits": lambda event: sum(page.edits for page in event.pages),
    "page_count": lambda event: len(event.pages),
    "pages": lambda event: LIST_SEPARATOR.join(page.title for page in event.pages),
    "developments": lambda event: LIST_SEPARATOR.join(
        f"{timestamp(development.at)} {development.summary}" for development in event.developments
    ),
    "evidence": lambda event: LIST_SEPARATOR.join(event.evidence),
    **NEWS_FIELDS,
}


def render(detection: Detection) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS)
    writer.writerows([inert_cell(column(event)) for column in _COLUMNS.values()] for event in detection)
    return text.getvalue().encode()


def inert_cell(value: Value) -> Value:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
