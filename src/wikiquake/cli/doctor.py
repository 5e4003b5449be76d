"""`wikiquake doctor`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Context, Option

from wikiquake.cli.contact import contact_for_wikimedia
from wikiquake.cli.options import BotPasswordOption, BotUserOption, ContactOption, LoginHostOption, OauthTokenOption
from wikiquake.cli.routes import configured_routes
from wikiquake.cli.watch import Texts
from wikiquake.cli.watch_config import load_as_watch


def doctor(
    context: Context,
    wiki: Annotated[Texts, Option(metavar="NAME", help="The first one's API and dumps are tried.")] = None,
    stream: Annotated[
        Literal["page_change", "recentchange"], Option(help="Wikimedia's stream of edits.")
    ] = "page_change",
    stream_url: Annotated[str | None, Option(metavar="URL", help="Another EventStreams address.")] = None,
    api_url: Annotated[str | None, Option(metavar="URL", help="Any MediaWiki's api.php.")] = None,
    wikidata_url: Annotated[str | None, Option(metavar="URL", help="The api.php of a copy of Wikidata.")] = None,
    dumps_url: Annotated[str | None, Option(metavar="URL", help="A mirror of dumps.wikimedia.org.")] = None,
    contact: ContactOption = None,
    login_host: LoginHostOption = None,
    bot_user: BotUserOption = None,
    bot_password: BotPasswordOption = None,
    oauth_token: OauthTokenOption = None,
    webhook: Annotated[Texts, Option(metavar="URL", help="As in `watch`; repeatable.")] = None,
    post: Annotated[bool, Option("--post", help="Send each webhook one test alert.")] = False,
    timeout: Annotated[float, Option(metavar="SECONDS", min=1, max=3600, help="For all checks together.")] = 50,
    config: Annotated[
        Path | None, Option(metavar="FILE", callback=load_as_watch, is_eager=True, help="The TOML file of a watch.")
    ] = None,
) -> None:
    """Try each service that wikiquake needs, and say how to fix what fails.

    The report holds no secret, so it can be pasted into a bug report.
    """
    from wikiquake._support.credentials import Credentials
    from wikiquake._support.phrases import counted
    from wikiquake.doctor import Targets, examine

    targets = Targets(
        wiki=wiki or (),
        stream=stream,
        stream_url=stream_url,
        api_url=api_url,
        wikidata_url=wikidata_url,
        dumps_url=dumps_url,
        contact=contact,
        credentials=Credentials.given(login_host, bot_user, bot_password, oauth_token),
        webhook=[*(webhook or ()), *(address for route in configured_routes(context) for address in route.webhook)],
        post=post,
    )
    if not contact and any(map(targets.asks_wikimedia, targets.addresses)):
        targets = replace(targets, remembered_contact=contact_for_wikimedia(None))
    failures = 0
    for finding in examine(targets, timeout):
        typer.echo(f"{finding.verdict}  {finding.service:<8}  {finding.text}")
        failures += finding.verdict == "FAIL"
    typer.echo(f"{counted(failures, 'check')} failed." if failures else "No check failed.")
    if failures:
        raise typer.Exit(1)
