"""What is new since a time, for people: new stories by kind, then what changed in the continuing ones."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from wikiquake._support.phrases import counted
from wikiquake.model.changes import changes, is_new, subject
from wikiquake.model.detection import Detection
from wikiquake.model.events import Event
from wikiquake.outputs.formats import Format
from wikiquake.outputs.markdown import markdown_link, markdown_text
from wikiquake.outputs.table import BOLD, CYAN, SEPARATOR, YELLOW, Screen, fill, hang, standard_output_screen, wrap
from wikiquake.outputs.untrusted import link_target
from wikiquake.outputs.wording import (
    SIMULATED,
    SOURCES_SHOWN,
    change_words,
    flag_words,
    heading,
    headline_claim,
    minute,
)
from wikiquake.outputs.writing import write_content

_CHANGES_SHOWN = 3


class _Line(NamedTuple):
    text: str
    # Pairs of a name and an address.
    links: list[tuple[str, str]]


class _Entry(NamedTuple):
    section: str
    headline: str
    url: str | None
    lines: list[_Line]
    facts: list[str]


def write_briefing(news: Detection, since: datetime, total: int, path: Path | None, format: Format) -> None:
    """`news` is in the order to tell it, with its times in the zone of `since`. `total` counts those left out too."""
    entries = [_entry(event, since) for event in news]
    told = f"{total:,} {'story' if total == 1 else 'stories'} new or changed" if total else "Nothing new"
    overview = [f"{told} since {minute(since)}", f"times in {since.tzinfo}", "unverified"][: 3 if total else 2]
    notes = [SIMULATED] * news.manifest.simulated
    if total > len(entries):
        notes.append(f"{total - len(entries):,} more are left out by --top.")
    if format == "markdown":
        text = "\n\n".join(_markdown(overview, entries, notes))
    else:
        text = "\n".join(_table(overview, entries, notes, Screen() if path else standard_output_screen()))
    write_content(f"{text}\n".encode(), news.manifest, path)


def _entry(event: Event, since: datetime) -> _Entry:
    url, facts = event.pages[0].url, [event.level, *event.countries[:3], *map(flag_words, event.flags)]
    if is_new(event, since):
        claim = headline_claim(event)
        lines = [_Line("", _links(claim.sources, claim.diff_url))] if claim else []
        facts += [f"found {minute(event.detected_at)}", counted(len(event.pages), "page")]
        return _Entry(f"New: {subject(event) or 'other'}", heading(event), url, lines, facts)
    lines = [
        _Line(f"{minute(change.at)} {change_words(change)}", _links(change.sources, change.diff_url))
        for change in changes(event, since)
    ]
    if len(lines) > _CHANGES_SHOWN + 1:
        lines[:-_CHANGES_SHOWN] = [_Line(f"{len(lines) - _CHANGES_SHOWN:,} earlier changes, then:", [])]
    # What became of a story that broke lately is not told by "now breaking" alone.
    broke = event.breaking_at and event.breaking_at >= since and event.status != "retracted"
    if broke and (claim := headline_claim(event)):
        lines.insert(0, _Line("", _links(claim.sources, claim.diff_url)))
    facts.append(f"running since {minute(event.detected_at)}")
    return _Entry("Continuing", heading(event) if broke else event.title, url, lines, facts)


def _links(sources: tuple[str, ...], diff_url: str | None) -> list[tuple[str, str]]:
    """A source is named by the host that it really leads to."""
    targets = filter(None, map(link_target, sources[:SOURCES_SHOWN]))
    links = [(urlsplit(target).hostname or "source", target) for target in targets]
    return [*links, ("diff", diff)] if (diff := link_target(diff_url)) else links


def _table(overview: list[str], entries: list[_Entry], notes: list[str], screen: Screen) -> Iterator[str]:
    yield from (screen.paint(line, BOLD) for line in fill(overview, screen.width))
    yield from (line for note in notes for line in wrap(note, screen.width))
    indent = len(f"{len(entries)}. ")
    width = screen.width - indent
    for section, members in groupby(enumerate(entries, 1), lambda pair: pair[1].section):
        yield from ("", screen.paint(section.upper(), YELLOW))
        for rank, entry in members:
            lines = [screen.paint(screen.link(line, entry.url), BOLD) for line in wrap(entry.headline, width)]
            for text, links in entry.lines:
                lines += wrap(text, width) if text else []
                # Never wrapped, which would break them.
                lines += [screen.link(url, url) for _, url in links]
            if not any(line.links for line in entry.lines) and (page := link_target(entry.url)):
                lines.append(screen.link(page, page))
            lines += [screen.paint(line, CYAN) for line in fill(entry.facts, width)]
            yield from hang(f"{rank}. ".rjust(indent), indent, lines)


def _markdown(overview: list[str], entries: list[_Entry], notes: list[str]) -> Iterator[str]:
    yield from ("# Briefing", markdown_text(SEPARATOR.join(overview)), *notes)
    for section, members in groupby(entries, lambda entry: entry.section):
        yield f"## {section}"
        for entry in members:
            yield f"### {markdown_link(entry.headline, entry.url)}"
            for text, links in entry.lines:
                if parts := [*([markdown_text(text)] if text else []), *(markdown_link(*link) for link in links)]:
                    yield SEPARATOR.join(parts)
            yield markdown_text(SEPARATOR.join(entry.facts))
