"""`wikiquake fetch`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wikiquake._support.phrases import counted
from wikiquake.cli.contact import contact_for
from wikiquake.cli.extract import parse_namespaces
from wikiquake.cli.options import (
    BotPasswordOption,
    BotUserOption,
    ContactOption,
    CuesOption,
    LoginHostOption,
    OauthTokenOption,
)
from wikiquake.cli.reporting import say, showing_progress
from wikiquake.cli.watch_config import WikiConfigOption


def fetch(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder, or one to resume.")],
    start: Annotated[
        str | None, Option("--from", metavar="T", help="Edits from this UTC time or day. A topic needs none.")
    ] = None,
    end: Annotated[
        str | None, Option("--to", metavar="T", help="Edits to this time, or through this day. Default: now.")
    ] = None,
    wiki: Annotated[str | None, Option(metavar="NAME", help="Default: enwiki, or the name --api-url gives.")] = None,
    api_url: Annotated[str | None, Option(metavar="URL", help="The api.php of any MediaWiki.")] = None,
    text: Annotated[bool, Option("--text", help="Also read the texts, for claims, links and redirects.")] = False,
    words: Annotated[bool, Option("--words", help="As --text, and keep the words that each edit added.")] = False,
    over_edits: Annotated[
        int,
        Option(
            metavar="N",
            min=0,
            help="As --text, but only for the articles with more edits than this.",
            show_default=False,
        ),
    ] = 0,
    page: Annotated[
        list[str] | None, Option(metavar="TITLE", help="Only this page, by title or address, with text; repeatable.")
    ] = None,
    category: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only the pages in this category, with text; repeatable.")
    ] = None,
    linked: Annotated[bool, Option("--linked", help="Also the pages that those link to.")] = False,
    namespace: Annotated[
        list[str] | None, Option(metavar="N", help="A namespace's number, or all; repeatable. Default: 0, articles.")
    ] = None,
    contact: ContactOption = None,
    login_host: LoginHostOption = None,
    bot_user: BotUserOption = None,
    bot_password: BotPasswordOption = None,
    oauth_token: OauthTokenOption = None,
    config: WikiConfigOption = None,
    cues: CuesOption = None,
) -> None:
    """Get a period's or a topic's edits from a wiki's API as Parquet tables, for detect."""
    from wikiquake import fetching
    from wikiquake._support.credentials import Credentials

    namespaces = parse_namespaces(namespace or ["0"])
    contact = contact_for(contact, api_url)
    with showing_progress() as progress:
        done = fetching.fetch(
            output,
            start=start,
            end=end,
            wiki=wiki,
            api_url=api_url,
            contact=contact,
            credentials=Credentials.given(login_host, bot_user, bot_password, oauth_token),
            text=text,
            cues=cues,
            words=words,
            namespaces=namespaces,
            pages=page or (),
            categories=category or (),
            linked=linked,
            over_edits=over_edits,
            progress=progress,
            announce=say,
        )
    contents = f"{counted(done.revisions, 'revision')} of {counted(done.pages, 'page')}"
    say(f"{output} holds {contents}, up to {done.until:%Y-%m-%d %H:%M:%S} UTC")
    if over_edits:
        say(f"only the busy pages have text, so give detect --over-edits {over_edits} too.")
    if not done.revisions:
        say("warning: the wiki has no such revision. Check --from, --to and --namespace.")
