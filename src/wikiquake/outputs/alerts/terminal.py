"""Alerts on standard output."""

from collections.abc import Iterator
from typing import Literal

from wikiquake.model.alerts import Alert
from wikiquake.outputs.alerts.message import Phrase, compose, is_urgent
from wikiquake.outputs.alerts.record import json_line
from wikiquake.outputs.alerts.sink import DeliveryError, sink_id
from wikiquake.outputs.table import BOLD, CYAN, DIM, RED, YELLOW, Screen, fill, hang, standard_output_screen, wrap
from wikiquake.outputs.writing import print_bytes

_MARGIN = "  "
_INDENT = len("  Update  ")
# These rows are what a reader checks, so their addresses are written out to be copied.
_SPELLED_OUT = ("Wrong", "Cites", "From", "Update")


class TerminalSink:
    def __init__(self, format: Literal["table", "jsonl"] = "table") -> None:
        self._format = format
        self.name = "standard output"
        self.id = sink_id("terminal")

    def send(self, alert: Alert) -> None:
        try:
            print_bytes(json_line(alert) if self._format == "jsonl" else render(alert, standard_output_screen()))
        except OSError as error:
            raise DeliveryError(f"{self.name} cannot be written: {error.strerror}.") from error

    def close(self) -> None:
        pass


def render(alert: Alert, screen: Screen) -> bytes:
    message = compose(alert)
    badge = f"{message.kind} "
    headline = [screen.paint(line, BOLD) for line in _linked(message.headline, screen, screen.width - len(badge))]
    lines = list(hang(screen.paint(badge, RED if is_urgent(alert) else YELLOW), len(badge), headline))
    for label, phrases in message.rows.items():
        lead = screen.paint((_MARGIN + label).ljust(_INDENT), DIM)
        lines += hang(lead, _INDENT, _row(label, phrases, screen))
    lines += [_MARGIN + screen.paint(line, CYAN) for line in fill(message.facts, screen.width - len(_MARGIN))]
    return "\n".join([*lines, "", ""]).encode()


def _row(label: str, phrases: list[Phrase], screen: Screen) -> Iterator[str]:
    width = screen.width - _INDENT
    if label.isdecimal():
        # A briefing's story: its headline, the addresses to check it by, and its facts.
        headline, *evidence, facts = phrases
        yield from _linked(headline, screen, width)
        yield from (screen.link(phrase.url, phrase.url) for phrase in evidence if phrase.url)
        yield from _linked(facts, screen, width)
        return
    if label not in _SPELLED_OUT:
        yield from (line for phrase in phrases for line in _linked(phrase, screen, width))
        return
    if label != "Cites":
        yield from fill([phrase.text for phrase in phrases], width)
    # Never wrapped, which would break them.
    yield from (screen.link(phrase.url, phrase.url) for phrase in phrases if phrase.url)


def _linked(phrase: Phrase, screen: Screen, width: int) -> list[str]:
    return [screen.link(line, phrase.url) for line in wrap(phrase.text, width)]
