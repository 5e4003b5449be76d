"""`wikiquake watch`."""

import gc
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option

from wikiquake.cli.config import ConfigOption
from wikiquake.cli.contact import contact_for
from wikiquake.cli.options import (
    BotPasswordOption,
    BotUserOption,
    CategoryOption,
    ContactOption,
    CountryOption,
    CuesOption,
    KindOption,
    LevelOption,
    LoginHostOption,
    OauthTokenOption,
)
from wikiquake.cli.reporting import say
from wikiquake.cli.routes import configured_routes, mute_entries, watchlist_entries
from wikiquake.cli.serve import (
    LOOPBACK,
    AllowHostOption,
    HostOption,
    PortOption,
    TokenOption,
    announced_dashboard,
    stop_on_signals,
)
from wikiquake.errors import InputError

if TYPE_CHECKING:
    from wikiquake.live.store import Store

Texts = list[str] | None


def watch(
    context: Context,
    wiki: Annotated[Texts, Option(metavar="NAME", help="Repeatable, or `all`. Default: enwiki.")] = None,
    store: Annotated[
        Path | None, Option(metavar="FILE", help="Default: wikiquake.db; for a replay, none is kept.")
    ] = None,
    method: Annotated[
        Texts,
        Option(
            metavar="M",
            help="fused (the default), spike or coedit; repeatable.",
            autocompletion=lambda: ["fused", "spike", "coedit"],
        ),
    ] = None,
    parameter: Annotated[
        Texts, Option("--set", metavar="NAME=VALUE", help="A method's parameter, as in `detect`.")
    ] = None,
    stream: Annotated[
        Literal["page_change", "recentchange"], Option(help="Wikimedia's stream of edits.")
    ] = "page_change",
    stream_url: Annotated[str | None, Option(metavar="URL", help="Another EventStreams address.")] = None,
    api_url: Annotated[str | None, Option(metavar="URL", help="Follow any MediaWiki through its api.php.")] = None,
    contact: ContactOption = None,
    login_host: LoginHostOption = None,
    bot_user: BotUserOption = None,
    bot_password: BotPasswordOption = None,
    oauth_token: OauthTokenOption = None,
    cues: CuesOption = None,
    rewind: Annotated[str, Option(metavar="DURATION", help="How far back a first start begins.")] = "6h",
    keep: Annotated[str, Option(metavar="DURATION", help="How long edits are stored. Events stay.")] = "7d",
    replay: Annotated[str | None, Option(metavar="FILE", help="Play any input of `detect`, offline, and exit.")] = None,
    speed: Annotated[
        float | None, Option(metavar="N", help="Replay N times as fast as life. Default: flat out.")
    ] = None,
    format: Annotated[Literal["table", "jsonl", "none"], Option(help="Of the alerts on stdout.")] = "table",
    alerts: Annotated[Path | None, Option(metavar="FILE", help="Also append alerts to this JSON Lines file.")] = None,
    webhook: Annotated[
        Texts, Option(metavar="URL", help="Also post them: Slack, Discord or plain JSON; repeatable.")
    ] = None,
    level: LevelOption = "breaking",
    alert_wiki: Annotated[Texts, Option(metavar="NAME", help="Alert only on stories with a page there.")] = None,
    category: CategoryOption = None,
    kind: KindOption = None,
    country: CountryOption = None,
    watchlist: Annotated[
        Path | None, Option(metavar="FILE", help="Alert only on these pages, one title a line.")
    ] = None,
    title: Annotated[Texts, Option(metavar="ENTRY", help="One more line of the watchlist; repeatable.")] = None,
    mutelist: Annotated[Path | None, Option(metavar="FILE", help="Never alert on these; like a watchlist.")] = None,
    mute: Annotated[Texts, Option(metavar="ENTRY", help="One more line of the mutelist; repeatable.")] = None,
    digest: Annotated[Texts, Option(metavar="HH:MM", help="Send what is new daily at this time; repeatable.")] = None,
    digest_only: Annotated[bool, Option("--digest-only", help="Send digests in place of alerts.")] = False,
    tz: Annotated[str, Option(metavar="ZONE", help="Of alerts and digests, such as Europe/Paris.")] = "UTC",
    dashboard: Annotated[
        bool | None, Option(help="Default: yes, but for a flat-out replay with no --port.", show_default=False)
    ] = None,
    port: PortOption = None,
    host: HostOption = LOOPBACK,
    allow_host: AllowHostOption = None,
    token: TokenOption = None,
    config: ConfigOption = None,
) -> None:
    """Follow Wikipedia live, with alerts and a dashboard."""
    # A long run would rather have its freed memory back at once than the last few percent of speed.
    os.environ["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:0,muzzy_decay_ms:0"
    gc.set_threshold(20_000)
    from wikiquake._support.credentials import Credentials
    from wikiquake.live.running import watch
    from wikiquake.live.settings import WatchSettings
    from wikiquake.model.period import parse_duration

    routes = configured_routes(context)
    files = {"--store": store, "--alerts": alerts, "--replay": Path(replay) if replay else None}
    files |= {f"`alerts` of route {route.name!r}": route.alerts for route in routes}
    _check_distinct(files | {"--watchlist": watchlist, "--mutelist": mutelist})
    settings = WatchSettings(
        store=store,
        wiki=wiki or (),
        method=method or ("fused",),
        parameters=dict(map(_parameter, parameter or ())),
        stream=stream,
        stream_url=stream_url,
        api_url=api_url,
        contact=contact,
        credentials=Credentials.given(login_host, bot_user, bot_password, oauth_token),
        cues=cues,
        rewind=parse_duration(rewind),
        keep=parse_duration(keep),
        replay=replay,
        speed=speed,
        format=format,
        alerts=alerts,
        webhook=webhook or (),
        level=level,
        alert_wiki=alert_wiki or (),
        category=category or (),
        kind=kind or (),
        country=country or (),
        title=watchlist_entries(title, watchlist),
        mute=mute_entries(mute, mutelist),
        tz=tz,
        digest=digest or (),
        digest_only=digest_only,
        route=routes,
    )
    if replay is None:
        settings = replace(settings, contact=contact_for(contact, stream_url or api_url, api_url or stream_url))
    if dashboard is None:
        dashboard = replay is None or speed is not None or port is not None
    is_kept = replay is None or store is not None
    serving = partial(
        announced_dashboard, host=host, port=port, allowed_hosts=allow_host or (), token=token, judging=is_kept
    )
    watch(
        settings,
        stop=stop_on_signals(),
        beside=serving if dashboard else None,
        say=say,
        on_caught_up=_summarise,
        on_end=_summarise,
    )


def _summarise(store: "Store") -> None:
    from wikiquake._support.phrases import counted
    from wikiquake.live.health import read_status

    events = store.sql.execute("SELECT count(*) FROM events WHERE status != 'merged' AND level != 'tip'").fetchone()[0]
    say(f"{counted(events, 'event')}; {read_status(store).lines()[0]}")


def _parameter(pair: str) -> tuple[str, Any]:
    import json

    name, equals, value = pair.partition("=")
    if not equals:
        raise InputError(f"--set {pair} needs a value, as in --set min-confidence=0.9.")
    try:
        return name.replace("-", "_"), json.loads(value.lower())
    except ValueError:
        return name.replace("-", "_"), value


def _check_distinct(paths: dict[str, Path | None]) -> None:
    seen: dict[Path, str] = {}
    for option, path in paths.items():
        if path and (other := seen.setdefault(path.resolve(), option)) != option:
            raise InputError(f"{path}: this is both {other} and {option}. Give each its own file.")
