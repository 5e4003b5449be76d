import polars as pl
import pytest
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
