import pytest

from wikiquake.errors import InputError
from wikiquake.live.briefing import briefing
from wikiquake.live.event_table import save_event
from wikiquake.live.settings import WatchSettings
from wikiquake.live.store import Store
from wikiquake.model.events import Event, Page, moment
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.query import Query

EVENTS = [
    Event(
        id=name,
        method="spike",
        title=name,
        score=1,
        pages=(Page(wiki="enwiki", title=name, edits=1, editors=1),),
        kind=kind,
        category=category,
        countries=countries,
        **dict.fromkeys(("start", "end", "detected_at"), moment(0)),
    )
    for name, kind, category, countries in [
        ("a", "attack", "politics", ("FR", "BE")),
        ("b", None, "politics", ("NO",)),
        ("c", None, None, ()),
    ]
]


@pytest.mark.parametrize(
    ("chosen", "ids"),
    [
        ({}, "abc"),
        ({"kind": "attack"}, "a"),
        ({"kind": "none"}, "bc"),
        ({"category": "none"}, "c"),
        ({"country": "belgium"}, "a"),
        ({"country": "no"}, "b"),
        ({"country": "none"}, "c"),
        ({"category": "politics", "kind": "none"}, "b"),
    ],
)
def test_alerts_briefings_and_the_api_choose_alike(tmp_path, chosen, ids):
    settings = WatchSettings(**{name: [value] for name, value in chosen.items()})
    assert [event.id for event in EVENTS if settings.routes()[0].alert_filter().passes(event)] == list(ids)
    store = Store(tmp_path / "store.db", write=True)
    with store.transaction():
        for event in EVENTS:
            save_event(store, event)
    catalogue = Catalogue(store.path)
    found = briefing(store, topics=settings.routes()[0].alert_filter().topics), catalogue.events(Query(**chosen))[0]
    catalogue.close()
    store.close()
    assert [[event.id for event in events] for events in found] == [list(ids)] * 2


def test_an_unknown_kind_is_refused_with_the_choices():
    with pytest.raises(InputError, match="no kind 'riot'"):
        WatchSettings(kind=["Attack,riot"])
