import unicodedata

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mwconstants.constants.c_namespaces import NAMESPACE_ALIASES

from wikiquake.titles import TitleRules


@pytest.mark.parametrize(
    ("wiki", "written", "expected"),
    [
        ("enwiki", " velmora__dam\u00a0#Toll", (0, "Velmora dam")),
        ("enwiki", ":caf&eacute;\u200e", (0, "Café")),
        ("enwiki", "Cafe\u0301", (0, "Café")),
        ("enwiki", "Mission: Velmora", (0, "Mission: Velmora")),
        ("enwiki", "user_TALK : ann", (3, "User talk:Ann")),
        ("enwiki", "Image:dam.png", (6, "File:Dam.png")),
        ("enwiki", "ßeta", (0, "ßeta")),
        ("kawiki", "ბათუმი", (0, "ბათუმი")),
        ("dewiki", "Category:damm", (14, "Kategorie:Damm")),
        ("dewiki", "Portal:Damm", (100, "Portal:Damm")),
        ("ruwiki", "обсуждение:плотина", (1, "Обсуждение:Плотина")),
        ("enwiktionary", "dam", (0, "dam")),
    ],
)
def test_normal_form(wiki, written, expected):
    assert TitleRules.for_wiki(wiki).normalise(pl.Series([written])).row(0) == expected


@pytest.mark.parametrize("written", ["", "#Toll", "A|B", "A{{b}}", "50%25", "~~~", "../Dam", "x" * 256])
def test_illegal_titles_are_null(written):
    assert TitleRules.for_wiki("enwiki").normalise(pl.Series([written]))["title"].item() is None


def test_every_language_has_rules():
    assert {
        TitleRules.for_wiki(f"{code.replace('-', '_')}wiki").namespace_number("Talk") for code in NAMESPACE_ALIASES
    } == {1}


def test_a_wikis_own_namespaces_and_case_rule():
    rules = TitleRules({0: "", 4: "Acme", 3000: "Recipe"}, aliases={"R": 3000}, case_sensitive=[0])
    written = pl.Series(["r:soup", "Project:About", "iPod", "Portal:X", None])
    expected = [(3000, "Recipe:Soup"), (4, "Acme:About"), (0, "iPod"), (0, "Portal:X"), (0, None)]
    assert rules.normalise(written).rows() == expected


def test_the_fast_path_misses_nothing_that_unicode_normalisation_changes():
    written = [f"A {chr(code)}" for code in range(0x30000) if unicodedata.category(chr(code))[0] in "LNPS"]
    changed = [title for title in written if not unicodedata.is_normalized("NFC", title)]
    titles = TitleRules({}).normalise(pl.Series(changed))["title"]
    assert titles.to_list() == [unicodedata.normalize("NFC", title) for title in changed]


@pytest.mark.parametrize(
    ("wiki", "target", "expected"),
    [
        ("enwiki", " velmora_dam#Toll", "Velmora dam"),
        ("enwiki", "CSI: Miami", "CSI: Miami"),
        ("enwiki", "caf%C3%A9", "Café"),
        ("enwiki", ":EN : dam", "Dam"),
        ("enwiki", "en:Category:Dams", None),
        ("enwiki", "w:de:Damm", None),
        ("enwiki", ":zh-min-nan:Dam", None),
        ("enwiki", "Wikt:dam", None),
        ("dewiki", "en:Dam", None),
        ("dewiki", "bild:Damm.png", None),
        ("enwiki", "Bild: a newspaper", "Bild: a newspaper"),
        ("enwiktionary", "w:dam", None),
    ],
)
def test_link_targets(wiki, target, expected):
    assert TitleRules.for_wiki(wiki).article(target) == expected


@given(st.lists(st.text("aAß _:#&;./%2~é\u0301\u00a0\u200e|", max_size=6), min_size=1))
def test_a_column_skips_only_titles_that_the_rules_leave_alone(titles):
    rules = TitleRules({})
    assert rules.normalise(pl.Series(titles)).rows() == [rules._page(None, title, True) for title in titles]
