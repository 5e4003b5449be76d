"""`wikiquake detect`."""

from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from wikiquake.cli.options import FormatOption, OutputOption
from wikiquake.cli.reporting import showing_progress
from wikiquake.errors import InputError

Int = int | None
Float = float | None
Switch = bool | None
_NOT_FOR_THE_API = ("inputs", "column", "format", "output")


def _parameter(help: str) -> Any:
    """A method's parameter. Left out, it takes the method's own default."""
    return Option(help=help, show_default=False)


def detect(
    context: Context,
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Files or folders of edits, or - for stdin.")],
    method: Annotated[str, Option(metavar="M", help="fused, spike or coedit.")] = "fused",
    wiki: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this wiki, such as enwiki; repeatable. Also names an input's missing wiki."),
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="T", help="Report from this UTC time or day.")] = None,
    end: Annotated[str | None, Option("--to", metavar="T", help="Report up to this time, or through this day.")] = None,
    include_merged: Annotated[bool, Option("--all", help="Also show events that merged into others.")] = False,
    format: FormatOption = None,
    output: OutputOption = None,
    column: Annotated[
        list[str] | None, Option(metavar="OURS=YOURS", help="Name a column, such as title=page; repeatable.")
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="Of text inputs.")] = "utf-8",
    time_format: Annotated[str | None, Option(metavar="STRFTIME", help="Such as '%d/%m/%Y %H:%M'.")] = None,
    as_published: Annotated[bool, Option("--as-published", help="Run a paper's method with no corrections.")] = False,
    min_confidence: Annotated[Float, _parameter("fused: report from this confidence (0.8).")] = None,
    min_edits: Annotated[Int, _parameter("spike: edits in a run (5).")] = None,
    min_editors: Annotated[Int, _parameter("spike: editors in a run (5).")] = None,
    max_gap_minutes: Annotated[Float, _parameter("spike: the longest pause in a run (30).")] = None,
    longer_than_bytes: Annotated[Int, _parameter("spike: the length that an edit must exceed (140).")] = None,
    length_of: Annotated[Literal["page", "change"] | None, _parameter("spike: what that length is of (page).")] = None,
    ignore_minor: Annotated[Switch, _parameter("spike: leave out minor edits (yes).")] = None,
    slot_hours: Annotated[Float, _parameter("coedit: the span of one graph (24).")] = None,
    events_per_slot: Annotated[Int, _parameter("coedit: subgraphs taken from a graph (20; published 10).")] = None,
    peeling_passes: Annotated[Int, _parameter("coedit: Greedy++ passes (1).")] = None,
    min_page_editors: Annotated[Int, _parameter("coedit: editors that a page needs (3; published 1).")] = None,
    max_editor_pages: Annotated[
        Int, _parameter("coedit: ignore editors of more pages (30; published 0: none).")
    ] = None,
    weight_by_focus: Annotated[Switch, _parameter("coedit: weigh an editor by 1/(pages - 1) (a correction).")] = None,
    split_components: Annotated[Switch, _parameter("coedit: one event a component (a correction).")] = None,
    ignore_reverts: Annotated[Switch, _parameter("Leave out reverts and what they undid (a correction).")] = None,
    ignore_bots: Annotated[Switch, _parameter("Leave out bots (a correction).")] = None,
    merge_ipv6: Annotated[Switch, _parameter("Count an IPv6 /64 as one editor (a correction).")] = None,
) -> None:
    """Find the events in edit tables, saved streams or API replies."""
    from wikiquake import api
    from wikiquake.outputs import check_output, write_events
    from wikiquake.sources import input_paths

    check_output(output, format, input_paths(inputs))
    # The remaining options have the names of the API's keywords.
    given = {
        name: value for name, value in context.params.items() if value is not None and name not in _NOT_FOR_THE_API
    }
    with showing_progress() as progress:
        detection = api.detect(inputs, columns=_column_mapping(column or []), progress=progress, **given)
    write_events(detection, output, format)


def _column_mapping(pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"--column {pair} needs two names, ours and the input's, as in --column title=page.")
    return {ours: theirs for ours, _, theirs in (pair.partition("=") for pair in pairs)}
