"""Read a labels file, as TSV or CSV: one page a row, with its label, story, category and sort of news."""

import csv
import io
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from wikiquake.errors import InputError
from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.model.events import CATEGORIES
from wikiquake.model.wikis import database_name
from wikiquake.saved import read_whole
from wikiquake.sources.files.input_file import HEAD_BYTES
from wikiquake.sources.problems import naming_input
from wikiquake.sources.tables.dialect import sniff
from wikiquake.titles import TitleRules

# Over a million labels.
MAX_BYTES = 64 << 20
_LABELS = ("event", "no", "hub", "unsure")
_NEWS = ("sudden", "major", "routine")
_REQUIRED = ("title", "label")
_COLUMNS = (*_REQUIRED, "story", "category", "news", "wiki", "event", "method")
_rules = cache(TitleRules.for_wiki)


class Label(NamedTuple):
    """`label` is `event` or `no`; `hub` and `unsure` leave the page unjudged."""

    label: str
    story: str
    category: str
    news: str = ""


class LabelFile(dict[str, Label]):
    """Labels by `page_key`, with the wikis that they cover and any verdicts on particular events, by id."""

    def __init__(self) -> None:
        self.wikis: set[str] = set()
        self.by_event: dict[str, Label] = {}
        # The methods whose events were judged, where the file names them.
        self.methods: set[str] = set()


def page_key(wiki: str, title: str) -> str:
    """The title in normal form; outside the English Wikipedia, after its wiki and a bar, which no title holds."""
    title = _rules(wiki).article(title) or title
    return title if wiki == DEFAULT_WIKI else f"{wiki}|{title}"


def read_labels(path: Path | str, wiki: str = DEFAULT_WIKI) -> LabelFile:
    """`wiki` is that of the rows that name none."""
    labels = LabelFile()
    with naming_input(path):
        for number, row in _rows(read_whole(Path(path), MAX_BYTES).decode("utf-8-sig")):
            try:
                _add(labels, row, wiki)
            except InputError as error:
                raise InputError(f"line {number}: {error}") from error
        if not labels:
            raise InputError("there are no labels under the header. Add a row for each page.")
    return labels


def _add(labels: LabelFile, row: dict[str, str], default_wiki: str) -> None:
    title, verdict, category = row["title"], row["label"].lower() or "unsure", row["category"].lower()
    if not title:
        raise InputError("the title is missing. Fill it in, or delete the row.")
    if min(title) < " ":
        raise InputError(f"the title {title[:40]!r} holds a control character, as no page's does. Remove it.")
    if verdict not in _LABELS:
        raise InputError(f"there is no label {verdict[:40]!r}. Choose from {', '.join(_LABELS)}.")
    if verdict == "event" and category and category not in CATEGORIES:
        raise InputError(f"there is no category {category[:40]!r}. Choose from {', '.join(CATEGORIES)}.")
    news = row["news"].lower() if verdict == "event" else ""
    if news and news not in _NEWS:
        raise InputError(f"the news cannot be {news[:40]!r}. Choose from {', '.join(_NEWS)}, or leave it blank.")
    wiki = database_name(row["wiki"] or default_wiki)
    key = page_key(wiki, title)
    label = Label(verdict, row["story"].lower() or (key if verdict == "event" else ""), category, news)
    labels.wikis.add(wiki)
    earlier = labels.setdefault(key, label)
    if row["event"]:
        # One page may be in a true event and in a false one.
        earlier = labels.by_event.setdefault(row["event"].lower().removeprefix("id:"), label)
        if verdict == "event":
            labels[key] = label
        if row["method"]:
            labels.methods.add(row["method"])
    if earlier != label:
        raise InputError(f"{row['event'] or title} is labelled differently further up. Make the rows agree.")


def _known(names: list[str]) -> dict[str, str]:
    return {name.lower(): name for name in names if name.lower() in _COLUMNS}


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the known columns of each row that is not blank."""
    if not text.strip():
        raise InputError("the file is empty. Give a table with the columns title and label.")
    text = io.StringIO(text, newline=None).read()
    dialect = sniff(text[:HEAD_BYTES], [text.encode()], _known, _REQUIRED)
    dialect.check(text.encode(), 1)
    header, above = [name.lower() for name in dialect.names], dialect.header_line
    if not set(_REQUIRED) <= set(header):
        raise InputError("a header must name the columns title and label, and may add story, category, news and wiki.")
    if twice := [name for name in _COLUMNS if header.count(name) > 1]:
        raise InputError(f"there are two columns called {twice[0]}. Remove one.")
    lines = islice(io.StringIO(text), above, None)
    reader = csv.reader(lines, delimiter=dialect.separator, quoting=dialect.quoting, skipinitialspace=True, strict=True)
    try:
        for cells in filter(any, ([cell.strip() for cell in written] for written in reader)):
            if any(cells[len(header) :]) or len(cells) <= max(map(header.index, _REQUIRED)):
                raise csv.Error(f"{len(cells)} cells under {len(header)} headings")
            row = dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))
            if row["title"].startswith(("'=", "'+", "'-", "'@", "'＝", "'＋", "'－", "'＠")):
                row["title"] = row["title"][1:]
            yield above + reader.line_num, row
    except csv.Error as error:
        line = above + reader.line_num
        raise InputError(f"line {line} is malformed ({error}). Check its separators and quotes.") from error
