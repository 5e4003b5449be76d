import polars as pl
import pytest

from wikiquake.errors import InputError
from wikiquake.model.claims import Claim
from wikiquake.model.countries import country_code
from wikiquake.model.events import Event, Page, moment
from wikiquake.model.page_facts import page_facts
from wikiquake.signals.categories import read_title
from wikiquake.signals.countries import countries_of
from wikiquake.signals.page_facts import apply_to_events


def described(title, *, facts=None, **fields):
    times = dict.fromkeys(("start", "end", "detected_at"), moment(0))
    page = Page(wiki="enwiki", title=title, edits=5, editors=5)
    event = Event(id="a", method="spike", title=title, score=1, pages=(page,), **times, **fields)
    known = [pl.DataFrame([{"wiki": "enwiki", "title": title, **facts}])] if facts else []
    return apply_to_events([event], page_facts(*known))[0]


@pytest.mark.parametrize(
    ("title", "kind", "category"),
    [
        ("Tarnhold Army football team", "sport", "sport"),
        ("2031–32 Tarnhold Hurricanes season", "sport", "sport"),
        ("2031 Atlantic hurricane season", "disaster", "disaster"),
        ("Die Another Morning (song)", "culture", "entertainment"),
        ("Earthquake (2031 film)", "culture", "entertainment"),
        ("Baking Cup season 12", "culture", "entertainment"),
        ("Vell Air Flight 447", "disaster", "disaster"),
        ("2031 Tarnhold bombing", "attack", "politics"),
        ("Atentado de Tarnhold de 2031", "attack", "politics"),
        ("2031 Vellish general election", "election", "politics"),
        ("Gran Premio di Tarnhold 2031", "sport", "sport"),
        ("Orla Venn", None, None),
        ("Tarnhold forest fire", "disaster", "disaster"),
        ("Tarnhold", None, None),
        ("Москва", None, None),
    ],
)
def test_a_title_gives_a_kind_and_a_category_that_agree(title, kind, category):
    event = described(title)
    assert (event.kind, event.category) == (kind, category)


@pytest.mark.parametrize(
    ("wiki", "title", "countries"),
    [
        ("enwiki", "2031 Iran–Iraq earthquake", ("IR", "IQ")),
        ("enwiki", "2031 Austrian floods", ("AT",)),
        ("enwiki", "2031 New Mexico wildfires", ("US",)),
        ("enwiki", "2031 Papua New Guinea landslide", ("PG",)),
        ("enwiki", "2031 Georgia floods", ()),
        ("enwiki", "2031 United States Senate election in Georgia", ("US",)),
        ("enwiki", "2031 floods in Georgia (country)", ("GE",)),
        ("enwiki", "Floods in Chad", ("TD",)),
        ("enwiki", "Chad Venn", ()),
        ("enwiki", "Orla Jordan", ()),
        ("enwiki", "2031 South American Games", ()),
        ("enwiki", "List of French-language films", ()),
        ("dewiki", "Hochwasser in Georgien 2031", ("GE",)),
        ("jawiki", "2031年インドネシア地震", ("ID",)),
    ],
)
def test_countries_of_a_title(wiki, title, countries):
    assert countries_of([(wiki, title)]) == countries


def test_claims_and_page_facts_tell_what_the_title_does_not():
    facts = {"description": "Kenyan footballer", "categories": ["1990 births", "2031 deaths", "Sport in Kenya"]}
    event = described("Orla Venn", facts=facts)
    assert (event.kind, event.category, event.countries) == ("sport", "sport", ("KE",))
    claim = Claim(at=moment(0), sentence="Venn died in Peru.", kind="death", wiki="enwiki", title="", basis="death")
    event = described("Orla Venn", facts=facts, claims=(claim,), kind="death", category="biography")
    assert (event.kind, event.category, event.countries) == ("death", "biography", ("KE", "PE"))


def test_a_country_is_given_by_code_or_name():
    assert list(map(country_code, ["fr", "united  KINGDOM", "UK", "Georgia"])) == ["FR", "GB", "GB", "GE"]
    with pytest.raises(InputError, match="no country 'Vell'"):
        country_code("Vell")


@pytest.mark.parametrize(
    ("title", "kind"), [("Orla Flood", None), ("Velvet Fire", None), ("Hurricane Vell", "disaster")]
)
def test_a_name_made_of_a_calamity_is_none(title, kind):
    assert read_title(title).kind == kind
