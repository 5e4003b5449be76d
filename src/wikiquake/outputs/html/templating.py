"""The templates, and the phrases that they need. Whatever a template prints is escaped and free of controls."""

from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from msgspec.structs import replace

from wikiquake._support.phrases import counted, duration
from wikiquake.model.claims import KINDS
from wikiquake.model.countries import country_names
from wikiquake.model.events import CATEGORIES, Development, Event
from wikiquake.model.story_details import CHARTED_PAGES, StoryDetails
from wikiquake.model.wikis import language
from wikiquake.outputs import wording
from wikiquake.outputs.html.charts import chart_of, sparkline
from wikiquake.outputs.html.chronicle import chronicle, history_url, remarks_of
from wikiquake.outputs.html.graph import graph_of
from wikiquake.outputs.html.graph_labels import short_names
from wikiquake.outputs.untrusted import link_target, plain

# For so long a breaking story is new.
BREAKING_FOR = timedelta(hours=12)


@cache
def asset(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")


def fill(template: str, **values: object) -> Markup:
    return Markup(_environment.get_template(template).render(values))


def _printable(value: object) -> object:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _age(time: datetime, now: datetime) -> str:
    seconds = int((now - time).total_seconds())
    return f"{duration(seconds)} ago" if seconds >= 60 else "just now"


def _until(story: StoryDetails, time: datetime | None) -> StoryDetails:
    """So that its curve runs on to that time."""
    return replace(story, event=replace(story.event, end=time)) if time and time > story.event.end else story


def _languages(event: Event) -> list[str]:
    return list(dict.fromkeys(language(wiki) or wiki for wiki in dict.fromkeys(page.wiki for page in event.pages)))


def _is_quote(development: Development) -> bool:
    return development.summary.startswith("“")


def _site(url: str) -> str:
    """The host of a web address, which is what a reader judges a source by."""
    return url.replace("\\", "/").replace("?", "/").replace("#", "/").split("/")[2].rpartition("@")[2] or url


_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters.update(
    age=_age,
    counted=counted,
    languages=_languages,
    link_target=link_target,
    minute=wording.minute,
    segment=lambda text: quote(text, safe=""),
    site=_site,
    until=_until,
    when=wording.when,
)
_environment.tests.update(quote=_is_quote)
_environment.globals.update(
    BREAKING_FOR=BREAKING_FOR,
    CATEGORIES=CATEGORIES,
    KINDS=KINDS,
    country_names=country_names,
    CHARTED_PAGES=CHARTED_PAGES,
    SIMULATED=wording.SIMULATED,
    asset=asset,
    chart_of=chart_of,
    chronicle=chronicle,
    history_url=history_url,
    remarks_of=remarks_of,
    facts=wording.facts,
    flag_words=wording.flag_words,
    graph_of=graph_of,
    heading=wording.heading,
    headline_claim=wording.headline_claim,
    news=wording.news,
    period=wording.period,
    short_names=short_names,
    sparkline=sparkline,
    wall_clock=lambda: datetime.now(UTC),
)
