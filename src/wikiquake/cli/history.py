"""`wikiquake history`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wikiquake.cli.contact import contact_for
from wikiquake.cli.options import (
    BotPasswordOption,
    BotUserOption,
    ColumnOption,
    ContactOption,
    CuesOption,
    EncodingOption,
    FormatOption,
    LevelOption,
    LoginHostOption,
    OauthTokenOption,
    OutputOption,
    TimeFormatOption,
    column_mapping,
)
from wikiquake.cli.reporting import say, showing_progress
from wikiquake.cli.watch_config import WikiConfigOption


def history(
    titles: Annotated[list[str], Argument(metavar="TITLE...", help="Articles, by title or by address.")],
    inputs: Annotated[
        list[str] | None,
        Option("--input", "-i", metavar="INPUT", help="Read this file, folder or URL, not the wiki; repeatable."),
    ] = None,
    wiki: Annotated[str | None, Option(metavar="NAME", help="Default: the addresses' wiki, else enwiki.")] = None,
    api_url: Annotated[str | None, Option(metavar="URL", help="The api.php of any MediaWiki.")] = None,
    start: Annotated[str | None, Option("--from", metavar="T", help="Report from this UTC time or day.")] = None,
    end: Annotated[str | None, Option("--to", metavar="T", help="Report up to this time, or through this day.")] = None,
    all_text: Annotated[bool, Option("--all-text", help="Ask for the texts of quiet days too.")] = False,
    tables: Annotated[Path | None, Option(metavar="DIR", help="Keep what is fetched in this folder.")] = None,
    level: LevelOption = "notable",
    min_confidence: Annotated[float | None, Option(help="Report from this confidence (0.8).")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    column: ColumnOption = None,
    encoding: EncodingOption = "utf-8",
    time_format: TimeFormatOption = None,
    contact: ContactOption = None,
    login_host: LoginHostOption = None,
    bot_user: BotUserOption = None,
    bot_password: BotPasswordOption = None,
    oauth_token: OauthTokenOption = None,
    config: WikiConfigOption = None,
    cues: CuesOption = None,
) -> None:
    """Tell what happened to some pages over the years, as a timeline."""
    from wikiquake._support.credentials import Credentials
    from wikiquake.batch.history import history as find_history
    from wikiquake.outputs import check_output, write_events
    from wikiquake.sources import input_paths

    check_output(output, format, input_paths(inputs or []))
    contact = None if inputs else contact_for(contact, api_url)
    with showing_progress() as progress:
        timeline = find_history(
            titles,
            inputs or None,
            wiki=wiki,
            start=start,
            end=end,
            api_url=api_url,
            contact=contact,
            credentials=None if inputs else Credentials.given(login_host, bot_user, bot_password, oauth_token),
            all_text=all_text,
            tables=tables,
            level=level,
            min_confidence=min_confidence,
            columns=column_mapping(column or []),
            encoding=encoding,
            time_format=time_format,
            cues=cues,
            progress=progress,
            announce=say,
        )
    write_events(timeline, output, format)
