"""`wikiquake evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from wikiquake.cli.contact import contact_for
from wikiquake.cli.options import ContactOption
from wikiquake.errors import InputError


def evaluate(
    events: Annotated[
        list[Path], Argument(metavar="EVENTS...", help="JSON Lines or Parquet from detect, or a watch's store.")
    ],
    labels: Annotated[
        list[Path] | None, Option(metavar="FILE", help="TSV or CSV. Repeat it for each EVENTS to pool their runs.")
    ] = None,
    portal: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="Current events pages: a file, folder or tar archive, or api; repeatable."),
    ] = None,
    tolerance: Annotated[int, Option(metavar="DAYS", help="How far the portal's date may be from an event.")] = 1,
    wiki: Annotated[str, Option(metavar="NAME", help="The wiki whose pages the labels or the portal name.")] = "enwiki",
    api_url: Annotated[str | None, Option(metavar="URL", help="The api.php for --portal api.")] = None,
    contact: ContactOption = None,
    format: Annotated[
        Literal["table", "markdown", "json"], Option(case_sensitive=False, help="JSON also lists every match.")
    ] = "table",
) -> None:
    """Measure events against labels or the Current events portal."""
    if not labels and not portal:
        raise InputError("there is nothing to compare the events with. Give --labels FILE or --portal SOURCE.")
    from wikiquake.evaluation import report
    from wikiquake.evaluation.comparison import evaluate_labels, evaluate_portal
    from wikiquake.outputs.writing import print_bytes

    if "api" in (portal or ()):
        contact = contact_for(contact, api_url)
    parts = (
        evaluate_labels(events, labels, wiki=wiki) if labels else None,
        evaluate_portal(events, portal, labels=labels, tolerance=tolerance, wiki=wiki, api_url=api_url, contact=contact)
        if portal
        else None,
    )
    text = report.as_json(*parts) if format == "json" else report.as_text(*parts, markdown=format == "markdown")
    print_bytes(text.encode())
