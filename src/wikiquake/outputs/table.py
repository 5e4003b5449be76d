"""The ranked list for a terminal. It is laid out here because Rich's tables take ten times as long.

Titles come last on their lines, so that right-to-left and wide scripts cannot disturb the columns.
"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rich.cells import cell_len, chop_cells
from rich.console import Console

from wikiquake._support.phrases import counted
from wikiquake.model.detection import Detection
from wikiquake.model.events import Event
from wikiquake.outputs.untrusted import link_target, plain
from wikiquake.outputs.wording import SIMULATED, facts, heading, origin, overview, period, when, wiki_tag

PAGES_SHOWN = 5
DEVELOPMENTS_SHOWN = 3
_NARROWEST = 50
SEPARATOR = " · "
_BREAKING = "BREAKING "
_LABEL_WIDTH = len("Updates ")
# ANSI's "select graphic rendition" codes, which follow the terminal's own palette.
BOLD, DIM, RED, YELLOW, CYAN = "1", "2", "1;31", "1;33", "36"


@dataclass(frozen=True)
class Screen:
    width: int = 100
    styled: bool = False

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.styled and text.strip() else text

    def link(self, text: str, url: str | None) -> str:
        target = link_target(url) if self.styled else None
        return f"\x1b]8;;{target}\x1b\\{text}\x1b]8;;\x1b\\" if target else text


_FILE = Screen()


def standard_output_screen() -> Screen:
    """The terminal's width and colours. What is piped looks the same wherever it was made."""
    console = Console(file=sys.stdout)
    if not console.is_terminal:
        return _FILE
    styled = console.color_system is not None and not console.no_color and not console.legacy_windows
    return Screen(max(console.width, _NARROWEST), styled)


def render(detection: Detection, screen: Screen = _FILE) -> bytes:
    lines = [screen.paint(line, BOLD) for line in fill(overview(detection), screen.width)]
    if detection.manifest.simulated:
        lines[:0] = [screen.paint(line, YELLOW) for line in wrap(SIMULATED, screen.width)]
    digits = len(str(len(detection)))
    for rank, event in enumerate(detection, 1):
        lines.append("")
        lines += _story(f"{rank:>{digits}}. ", event, detection, screen)
    return "\n".join([*lines, ""]).encode()


def _story(rank: str, event: Event, detection: Detection, screen: Screen) -> Iterator[str]:
    margin = " " * len(rank)
    width = screen.width - len(rank)
    badge = _BREAKING if event.level == "breaking" else ""
    headline = [screen.paint(line, BOLD) for line in wrap(heading(event), width - len(badge))]
    yield from hang(rank + screen.paint(badge, RED), len(rank) + len(badge), headline)
    for line in fill(facts(event) if badge else [event.level, *facts(event)], width):
        yield margin + screen.paint(line, CYAN)

    width -= _LABEL_WIDTH
    sections: dict[str, Iterable[str]] = {
        # Never wrapped, which would break them.
        "From": (screen.link(url, url) for url in origin(event)),
        "When": fill(period(event), width),
        "Pages": _pages(event, detection, screen, width),
        "Updates": _developments(event, screen, width, spell_diffs=bool(detection.manifest.titles)),
        "Why": (line for reason in event.evidence for line in wrap(reason, width)),
    }
    for label, lines in sections.items():
        yield from hang(margin + screen.paint(label.ljust(_LABEL_WIDTH), DIM), len(rank) + _LABEL_WIDTH, lines)


def _pages(event: Event, detection: Detection, screen: Screen, width: int) -> Iterator[str]:
    # "and 1 more" would take the line that the page itself needs.
    shown = event.pages if len(event.pages) <= PAGES_SHOWN + 1 else event.pages[:PAGES_SHOWN]
    editors = _column([page.editors for page in shown], "editor")
    edits = _column([page.edits for page in shown], "edit")
    for page, counts in zip(shown, map(str.__add__, editors, edits), strict=True):
        title = wrap(wiki_tag(page, detection) + page.title, width - len(counts))
        yield from hang(counts, len(counts), [screen.link(line, page.url) for line in title])
    if hidden := len(event.pages) - len(shown):
        yield screen.paint(f"and {counted(hidden, 'more page')}", DIM)


def _column(counts: list[int], noun: str) -> list[str]:
    digits = max(2, len(str(max(counts, default=0))))
    return [f"{count:>{digits}} {noun}{' ' if count == 1 else 's'}  " for count in counts]


def _developments(event: Event, screen: Screen, width: int, *, spell_diffs: bool) -> Iterator[str]:
    shown = event.developments[-DEVELOPMENTS_SHOWN:]
    if hidden := len(event.developments) - len(shown):
        yield screen.paint(f"{hidden:,} earlier, then", DIM)
    for development in shown:
        time = when(development.at, event) + "  "
        summary = wrap(development.summary, width - len(time))
        yield from hang(time, len(time), [screen.link(line, development.diff_url) for line in summary])
        if spell_diffs and (diff := link_target(development.diff_url)):
            yield screen.link(diff, diff)


def hang(lead: str, indent: int, lines: Iterable[str]) -> Iterator[str]:
    """The lines, with `lead` before the first and the others indented."""
    for line in lines:
        yield lead + line
        lead = " " * indent


def fill(phrases: Iterable[str], width: int) -> list[str]:
    """As many whole phrases on a line as fit."""
    lines = _pack([plain(phrase) for phrase in phrases], SEPARATOR, width)
    return [part for line in lines for part in wrap(line, width)]


def wrap(text: str, width: int) -> list[str]:
    """Untrusted text as plain lines, broken between words where the script has any."""
    text, width = plain(text), max(width, 2)
    if _cells(text) <= width:
        return [text]
    words = [piece for word in text.split() for piece in (chop_cells(word, width) if _cells(word) > width else [word])]
    return _pack(words, " ", width)


def _pack(pieces: list[str], separator: str, width: int) -> list[str]:
    lines: list[str] = []
    room = -1
    for piece in pieces:
        size = _cells(piece)
        room -= len(separator) + size
        if room >= 0:
            lines[-1] += separator + piece
        else:
            lines.append(piece)
            room = width - size
    return lines


def _cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)
