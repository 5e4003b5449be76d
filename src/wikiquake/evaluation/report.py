"""An evaluation as a table for the terminal, as Markdown or as JSON: one column a method."""

import json
from collections.abc import Iterator

import msgspec
from rich.cells import cell_len

from wikiquake.evaluation.comparison import LabelEvaluation, PortalEvaluation
from wikiquake.evaluation.labels import Figures, Measurement
from wikiquake.evaluation.news import NewsFigures, NewsMeasurement
from wikiquake.evaluation.portal.overlap import COLOURS, Overlap, Side
from wikiquake.outputs.markdown import markdown_text
from wikiquake.outputs.untrusted import plain

EVALUATION_FORMAT_VERSION = 1
_Table = list[list[str]]
_MEANINGS = {"green": "all pages shared", "yellow": "some", "red": "none"}


def as_json(labels: LabelEvaluation | None, portal: PortalEvaluation | None) -> str:
    content: dict[str, object] = {"format_version": EVALUATION_FORMAT_VERSION}
    if labels:
        content["labels"] = {
            name: _as_dict(each) | {"news": _as_dict(labels.news[name])} for name, each in labels.methods.items()
        }
    if portal:
        content["portal"] = msgspec.to_builtins(portal.methods)
        if portal.true_events:
            content["portal_true_events"] = msgspec.to_builtins(portal.true_events)
    content["notes"] = _notes(labels, portal)
    return json.dumps(content, indent=2) + "\n"


def as_text(labels: LabelEvaluation | None, portal: PortalEvaluation | None, *, markdown: bool = False) -> str:
    tables = [*(_label_tables(labels) if labels else ()), *(_portal_tables(portal) if portal else ())]
    notes = map(markdown_text if markdown else plain, _notes(labels, portal))
    return "\n\n".join([*map(_markdown if markdown else _aligned, tables), *notes]) + "\n"


def _as_dict(measurement: Measurement | NewsMeasurement) -> dict[str, object]:
    return measurement._asdict() | {"figures": measurement.figures._asdict()}


def _notes(*parts: LabelEvaluation | PortalEvaluation | None) -> list[str]:
    return list(dict.fromkeys(note for part in parts if part for note in part.notes))


def _label_tables(labels: LabelEvaluation) -> Iterator[_Table]:
    columns = labels.methods.values()
    yield [
        ["Labels (95% interval)", *labels.methods],
        *([name, *(_figure(each, name) for each in columns)] for name in Figures._fields),
    ]
    yield [
        ["News, where labelled", *labels.news],
        *([name, *(_figure(each, name) for each in labels.news.values())] for name in NewsFigures._fields),
    ]
    yield [
        ["Judged events", *labels.methods],
        ["detected", *(f"{each.figures.events:,}" for each in columns)],
        ["true positives", *(f"{each.true:,}" for each in columns)],
        ["false positives", *(f"{each.false:,}" for each in columns)],
        [
            "share true",
            *(f"{each.true / each.figures.events:.0%}" if each.figures.events else "n/a" for each in columns),
        ],
    ]
    categories = dict.fromkeys(category for each in columns for category in each.true_by_category)
    yield [
        ["True events", *labels.methods],
        *([name, *(f"{each.true_by_category.get(name, 0):,}" for each in columns)] for name in categories),
        ["all", *(f"{each.true:,}" for each in columns)],
    ]


def _figure(measurement: Measurement | NewsMeasurement, name: str) -> str:
    value = getattr(measurement.figures, name)
    if name not in measurement.intervals:
        return f"{value:,}"
    interval = measurement.intervals[name]
    return f"{value:.3f} ({interval[0]:.2f}-{interval[1]:.2f})" if interval else "n/a"


def _portal_tables(portal: PortalEvaluation) -> Iterator[_Table]:
    yield from _overlap_tables(portal.methods, "events")
    if portal.true_events:
        yield from _overlap_tables(portal.true_events, "true events")


def _overlap_tables(overlaps: dict[str, Overlap], events: str) -> Iterator[_Table]:
    columns = overlaps.values()
    days = ["days compared", *(f"{len(each.days):,}" for each in columns)]
    yield [[f"{events.capitalize()} in the portal", *overlaps], *_colour_rows([each.events for each in columns]), days]
    yield [[f"Portal's stories in the {events}", *overlaps], *_colour_rows([each.stories for each in columns])]


def _colour_rows(sides: list[Side]) -> Iterator[list[str]]:
    for colour in COLOURS:
        counts = [(getattr(side, colour), len(side.matches)) for side in sides]
        yield [f"{colour}: {_MEANINGS[colour]}", *(f"{n:,} ({n / of:.0%})" if of else "0" for n, of in counts)]
    yield ["not compared", *(f"{side.not_compared:,}" for side in sides)]


def _aligned(table: _Table) -> str:
    rows = [list(map(plain, row)) for row in table]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    padded = ([cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)] for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def _markdown(table: _Table) -> str:
    header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in table)
    return "\n".join([header, "|---|" + "--:|" * (len(table[0]) - 1), *rows])
