from xml.sax.saxutils import escape

import pytest

from wikiquake.titles import TitleRules
from wikiquake.wikitext import Change, TextReader

RULES = TitleRules.for_wiki("enwiki")
SPELLINGS = {
    "plain": str,
    "escaped": lambda text: escape(text, {'"': "&quot;", "'": "&#039;"}),
    "numeric": lambda text: "".join(f"&#x{ord(letter):x};" for letter in text),
}


@pytest.fixture(params=SPELLINGS)
def edit(request):
    """The change between two texts, given to the reader plain or as a dump would have them."""

    def change(before, after):
        reader = TextReader(RULES, words=True, xml_escaped=request.param != "plain")
        spell = SPELLINGS[request.param]
        old = None if before is None else reader.read(spell(before).encode())
        return reader.change(old, reader.read(spell(after).encode(), old))

    return change


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("[[velmora_dam#Toll|the dam]]s, [[Velmora dam]], [[#Toll]]", ["Velmora dam"]),
        ('[[R&B]] [[Caf&eacute;]] [[Ann\'s "Dam"]] [[A%20b]]', ["A b", 'Ann\'s "Dam"', "Café", "R&B"]),
        ("[[CSI: Miami]] [[:Dam]] [[en:Weir]]", ["CSI: Miami", "Dam", "Weir"]),
        ("[[de:Damm]] [[:wikt:dam]] [[Category:Dams]] [[:Category:Dams]] [[user talk:Ann]] [[http://a.example]]", []),
        ("[[File:Dam.png|thumb|The [[dam]] in [[Velmora|town]]]]", ["Dam", "Velmora"]),
        ("{{Infobox|river=[[Orsk]]}}<ref>[[Dam|a [b] c]]</ref>", ["Dam", "Orsk"]),
        ("<!-- [[A]]\n[[B]] --> [[C<!-- x -->d]] <!-- [[E]]", ["Cd"]),
        ("<nowiki>[[A]]</nowiki> <PRE class=x>[[B]]</pre > <math>[[C]]</math> [[D<nowiki>e</nowiki>]]", []),
        ("<nowiki/>[[A]] <nowiki />[[B]] </nowiki> [<nowiki/>[C]] <nowiki>[[D]]", ["A", "B", "D"]),
        ("<nowiki><!--</nowiki> [[A]] <!-- <nowiki> --> [[B]] </nowiki>", ["A", "B"]),
        ("[[A [[B|c [[{{D}}]] [[E\nF]] [[]] [[G<H]]", []),
    ],
)
def test_links_of_a_new_page(edit, text, links):
    assert edit(None, text)[:2] == (links, links)


@pytest.mark.parametrize(
    ("before", "after", "links", "touched", "words"),
    [
        ("A [[dam]] fell.", "A [[dam]] fell in [[Velmora]].", ["Velmora"], ["Velmora"], ["in", "velmora"]),
        ("A [[dam]] fell.", "A [[dam]] burst.", [], [], ["burst"]),
        ("A [[dam]] fell.", "A [[dam|weir]] fell.", [], ["Dam"], ["weir"]),
        ("[[dam]] fell.", "[[dam]]s fell.", [], ["Dam"], []),
        ("[[Dam]]\nOld.", "[[Dam]]\nOld. [[Dam]]", [], ["Dam"], ["dam"]),
        ("A dam fell.", "A [[dam]] fell.", ["Dam"], ["Dam"], []),
        ("One [[A]].\n\nTwo [[B]].\n\nEnd", "Two [[B]].\n\nOne [[A]].\n\nEnd", [], [], []),
        ("<!--\nold\n-->", "<!--\nold\nnew [[Dam]]\n-->", [], [], []),
        ("<!--\nthe [[Dam]]\n-->", "\nthe [[Dam]]\n", ["Dam"], ["Dam"], ["dam", "the"]),
        ("<!-- [[Dam]] -->\n", "<!-- [[Dam]] -->\n[[Dam]]", ["Dam"], ["Dam"], ["dam"]),
        ("<nowiki>\n[[Dam]]\n</nowiki>", "<nowiki>\n[[Dam]]\n", ["Dam"], ["Dam"], ["dam"]),
        ("The [[dam]].", "", [], [], []),
    ],
)
def test_what_an_edit_adds(edit, before, after, links, touched, words):
    assert edit(before, after) == Change(links, touched, words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("== Toll ==\n'''DAM''' fell&nbsp;in 2031 — a “Flood” __NOTOC__", "2031 dam fell flood in toll"),
        ('<ref name="x1">{{cite web|url=https://a.example/news?id=12 |title=Dam falls}}</ref>', "dam falls"),
        ("[[File:Big one.png|thumb|200px|The dam]] [[de:Damm]] [[Category:Weirs]] [[CSI: Miami]]", "csi dam miami the"),
        ('{| class="wikitable"\n|- style="color:red"\n| align=left | Dam\n|}', "dam"),
        ("Плотина РУХНУЛА, बांध टूटा", "плотина рухнула टूटा बांध"),
        ("大坝倒塌。水 NHKダム", "nhk ダム 倒塌 坝倒 大坝 水"),
        ("เขื่อน", "ขื ื่ ่อ อน เข"),
        ("x" * 41, ""),
    ],
)
def test_words(edit, text, words):
    assert edit(None, text).words == sorted(words.split())


def test_words_are_unknown_unless_asked_for():
    reader = TextReader(RULES)
    assert reader.change(None, reader.read(b"A [[dam]]")) == Change(["Dam"], ["Dam"], None)


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("#REDIRECT [[velmora_dam#Toll]]\n{{R from move}}", "Velmora dam"),
        ("\n#redirect:[[R&B|label]]", "R&B"),
        ("#WEITERLEITUNG[[Damm]]", "Damm"),
        ("#перенаправление [[плотина]]", "Плотина"),
        ("＃転送 [[ダム]]", "ダム"),
        ("#REDIRECT [[Category:Dams]]", None),
        ("#[[Dam]]\n#[[Weir]]", None),
        ("# See [[Dam]]", None),
        ("Write #REDIRECT [[Dam]]", None),
    ],
)
def test_redirects(text, target):
    assert TextReader(RULES).redirect_target(text.encode()) == target
    assert TextReader(RULES, xml_escaped=True).redirect_target(escape(text).encode()) == target


@pytest.mark.parametrize(
    "unit",
    [
        b"[[",
        b"[[a|",
        b"[[a|]",
        b"[",
        b"<nowiki>",
        b"<pre ",
        b"<!---->",
        b"{{",
        b"| ",
        b"|1",
        b"&#",
        b"a",
        b" ",
        b"\xff",
    ],
)
def test_hostile_text_is_read(unit):
    """At this size, anything quadratic would never finish."""
    reader = TextReader(RULES, words=True)
    filler = unit * (400_000 // len(unit))
    old = reader.read(b"[[Dam]] " + filler + b"\n")
    new = reader.read(b"[[Weir]] " + filler + b"\n[[Dam]]", old)
    assert reader.change(old, new).links == ["Weir"]
    assert reader.change(None, new).links == ["Dam", "Weir"]
    assert reader.redirect_target(b"#" + filler) is None


def test_an_endless_run_of_accents_is_neither_link_nor_word(edit):
    assert edit(None, "[[a" + "\u0301\u0323" * 100_000 + "]]") == Change([], [], [])
