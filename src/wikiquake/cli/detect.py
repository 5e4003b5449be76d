"""`wikiquake detect`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from wikiquake.cli.contact import contact_for
from wikiquake.cli.options import (
    BotPasswordOption,
    BotUserOption,
    CategoryOption,
    ColumnOption,
    ContactOption,
    CountryOption,
    CuesOption,
    EncodingOption,
    FormatOption,
    KindOption,
    LevelOption,
    LoginHostOption,
    OauthTokenOption,
    OutputOption,
    TimeFormatOption,
    column_mapping,
)
from wikiquake.cli.reporting import showing_progress
from wikiquake.cli.watch_config import WikiConfigOption

Int = int | None
Float = float | None
Switch = bool | None
_COBURSTS = ("coburst-text", "coburst-entity", "coburst-ancestor", "coburst-pmi")
_METHODS = ("fused", "spike", "coedit", "coreference", *_COBURSTS)
_NOT_FOR_THE_API = (
    "inputs",
    "column",
    "format",
    "output",
    "config",
    "login_host",
    "bot_user",
    "bot_password",
    "oauth_token",
)


def _parameter(methods: str, help: str) -> Any:
    """A parameter of `methods`, shown in their panel. Left out, it takes the method's own default."""
    return Option(help=help, show_default=False, rich_help_panel=f"Options of {methods}")


def detect(
    context: Context,
    inputs: Annotated[
        list[str] | None, Argument(metavar="INPUT...", help="Files, folders or URLs of edits, or - for stdin.")
    ] = None,
    method: Annotated[
        str,
        Option(
            metavar="M",
            help=f"{', '.join(_METHODS[:-1])} or {_METHODS[-1]}.",
            autocompletion=lambda: list(_METHODS),
        ),
    ] = "fused",
    wiki: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this wiki, such as enwiki; repeatable. Also names an input's missing wiki."),
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="T", help="Report from this UTC time or day.")] = None,
    end: Annotated[str | None, Option("--to", metavar="T", help="Report up to this time, or through this day.")] = None,
    last: Annotated[
        str | None, Option(metavar="DURATION", help="With no input: ask the wiki's API, such as for 6h.")
    ] = None,
    api_url: Annotated[str | None, Option(metavar="URL", help="With --last: any MediaWiki's api.php.")] = None,
    level: LevelOption = "notable",
    category: CategoryOption = None,
    kind: KindOption = None,
    country: CountryOption = None,
    pages: Annotated[
        list[str] | None, Option("--page", metavar="TITLE", help="Only events with this page; repeatable.")
    ] = None,
    text: Annotated[
        str | None, Option(metavar="WORDS", help="Only events whose titles, headline or sections hold these words.")
    ] = None,
    include_merged: Annotated[bool, Option("--all", help="Also show events that merged into others.")] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://10.0.0.1:8786.")
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    column: ColumnOption = None,
    encoding: EncodingOption = "utf-8",
    time_format: TimeFormatOption = None,
    index: Annotated[
        Path | None, Option(metavar="FILE", help="Types and language links. Default: the one that `index` made.")
    ] = None,
    wikidata: Annotated[bool, Option("--wikidata", help="Ask Wikidata's API for them instead.")] = False,
    contact: ContactOption = None,
    login_host: LoginHostOption = None,
    bot_user: BotUserOption = None,
    bot_password: BotPasswordOption = None,
    oauth_token: OauthTokenOption = None,
    config: WikiConfigOption = None,
    cues: CuesOption = None,
    as_published: Annotated[bool, Option("--as-published", help="Run a paper's method with no corrections.")] = False,
    min_confidence: Annotated[Float, _parameter("fused", "Report from this confidence (0.8).")] = None,
    min_edits: Annotated[Int, _parameter("spike", "Edits in a run (5).")] = None,
    min_editors: Annotated[Int, _parameter("spike", "Editors in a run (5).")] = None,
    max_gap_minutes: Annotated[Float, _parameter("spike", "The longest pause in a run (30).")] = None,
    longer_than_bytes: Annotated[Int, _parameter("spike", "The length that an edit must exceed (140).")] = None,
    length_of: Annotated[
        Literal["page", "change"] | None, _parameter("spike", "What that length is of (page).")
    ] = None,
    ignore_minor: Annotated[Switch, _parameter("spike", "Leave out minor edits (yes).")] = None,
    slot_hours: Annotated[Float, _parameter("coedit", "The span of one graph (24).")] = None,
    update_minutes: Annotated[Float, _parameter("coedit", "Slide the slot, reporting this often (0: never).")] = None,
    events_per_slot: Annotated[Int, _parameter("coedit", "Subgraphs taken from a graph (20; published 10).")] = None,
    peeling_passes: Annotated[Int, _parameter("coedit", "Greedy++ passes (1).")] = None,
    max_editor_pages: Annotated[
        Int, _parameter("coedit", "Ignore editors of more pages (30; published 0: none).")
    ] = None,
    weight_by_focus: Annotated[Switch, _parameter("coedit", "Weigh an editor by 1/(pages - 1) (a correction).")] = None,
    split_components: Annotated[Switch, _parameter("coedit", "One event a component (a correction).")] = None,
    delta_days: Annotated[Int, _parameter("coreference and coburst", "The lag between edits, delta (7).")] = None,
    entities_only: Annotated[
        Switch, _parameter("coreference and coburst", "Persons, places, artifacts and groups (Dataset A).")
    ] = None,
    over_edits: Annotated[
        Int, _parameter("coreference and coburst", "Pages with more edits than this (Dataset B: 50).")
    ] = None,
    gamma: Annotated[Float, _parameter("coreference", "The Jaccard index at which cliques merge (0.8).")] = None,
    min_surprise: Annotated[
        Float, _parameter("coreference", "How unusual a pair's editors must be (5; published 0).")
    ] = None,
    max_editor_pairs: Annotated[
        Int, _parameter("coreference", "Pairs that one editor may link alone (6; published 0: any).")
    ] = None,
    drop_contained: Annotated[
        Switch, _parameter("coreference", "Drop a clique within a larger one (a correction).")
    ] = None,
    theta: Annotated[
        Float, _parameter("coburst", "The similarity that a pair needs (0.1, PMI 1; published 1).")
    ] = None,
    burst_scaling: Annotated[Float, _parameter("coburst", "Kleinberg's s (1.5).")] = None,
    burst_cost: Annotated[Float, _parameter("coburst", "The cost of rising a state (1).")] = None,
    burst_states: Annotated[Int, _parameter("coburst", "Bursting states (3).")] = None,
    max_token_share: Annotated[
        Float, _parameter("coburst", "Ignore words and links commoner than this (0.01; published 1).")
    ] = None,
    ancestor_levels: Annotated[
        Int, _parameter("coburst", "For coburst-ancestor, how far up the types to go (3).")
    ] = None,
    min_linking_pages: Annotated[
        Int, _parameter("coburst", "For coburst-pmi, pages that must link to both (2; published 1).")
    ] = None,
    resolve_redirects: Annotated[
        Switch, _parameter("coreference and coburst", "Follow links through redirects (a correction).")
    ] = None,
    min_page_editors: Annotated[
        Int,
        _parameter("several methods", "In coedit and coburst, editors that a page needs in a day (3; published: any)."),
    ] = None,
    ignore_reverts: Annotated[
        Switch,
        _parameter(
            "several methods", "In all but fused and spike, leave out reverts and what they undid (a correction)."
        ),
    ] = None,
    ignore_bots: Annotated[
        Switch, _parameter("several methods", "In all but fused, leave out bots (a correction).")
    ] = None,
    merge_ipv6: Annotated[
        Switch, _parameter("several methods", "In spike and coedit, count an IPv6 /64 as one editor (a correction).")
    ] = None,
) -> None:
    """Find the events in history dumps, edit tables, saved streams or API replies."""
    # Polars hands memory back after half a second, only to ask for it again for the next slice.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
    from wikiquake.batch import api
    from wikiquake.outputs import check_output, write_events
    from wikiquake.sources import input_paths

    check_output(output, format, input_paths(inputs or []))
    # The remaining options have the names of the API's keywords.
    given = {
        name: value for name, value in context.params.items() if value is not None and name not in _NOT_FOR_THE_API
    }
    if wikidata or (last and not inputs):
        given["contact"] = contact_for(contact, api_url)
    if last and not inputs:
        from wikiquake._support.credentials import Credentials

        given["credentials"] = Credentials.given(login_host, bot_user, bot_password, oauth_token)
    with showing_progress() as progress:
        detection = api.detect(inputs or None, columns=column_mapping(column or []), progress=progress, **given)
    write_events(detection, output, format)
