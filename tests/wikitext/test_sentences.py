import lzma
import re
from collections import namedtuple
from html import unescape

import mwparserfromhell
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikiquake.titles import TitleRules
from wikiquake.wikitext.dates import calendar_of
from wikiquake.wikitext.prose import Prose
from wikiquake.wikitext.sentences import MAX_SENTENCE_CHARACTERS, sentences_of

Read = namedtuple("Read", "text sources")
PAGE = """{{Infobox person
| name = Ada Quill
| death_date =
}}
'''Ada Quill''' (born 2 May 1950) is a [[Norland|Norlandic]] poet and a former minister of culture.

== Life ==
She grew up in the harbour town of Vell.<ref name="bio">{{cite web|url=https://bio.example/quill|title=Quill}}</ref>
"""
NEWS = "Quill resigned from the academy on 14 March 2031 after a dispute over its prize."


def read(wikitext, language="en"):
    prose = Prose(wikitext, TitleRules.for_wiki(f"{language}wiki"))
    return [
        Read(sentence.shown, tuple(dict.fromkeys(filter(None, map(prose.source, sentence.citations)))))
        for sentence in sentences_of(prose, calendar_of(language))
    ]


def chosen(after, before=PAGE, language="en"):
    """The first new sentence."""
    old = read(before, language)
    return next((sentence for sentence in read(after, language) if sentence not in old), None)


@pytest.mark.parametrize(
    ("added", "text"),
    [
        ("She ''left'' the [[Academy (Vell)|academy]] and its [[prize]]s.", "She left the academy and its prizes."),
        ("[[File:A.jpg|thumb|A [[view]] of it.]]She left the old academy.", "She left the old academy."),
        ("She left<!-- really? --> the old&nbsp;academy.{{cn|date=May 2031}}", "She left the old academy."),
        ("The wave rose {{convert|4|m|ft}} in {{nowrap|old Vell}}.", "The wave rose 4 m in old Vell."),
        ("It cost {{formatnum:1200}} crowns, says {{lang|fr|Le Soir}}.", "It cost 1200 crowns, says Le Soir."),
        ("The fire killed {{unknown|12}} people in Vell.", "The fire killed […] people in Vell."),
        ("Bo Lind ({{IPA|bu}}; aged 80) took over from her.", "Bo Lind (aged 80) took over from her."),
        ("It closed for good on {{start date|2031|3|4}}.", "It closed for good on 2031-03-04."),
        ("Dr. J. Lind of the U.S. Navy\nfound 3.5 tons.", "Dr. J. Lind of the U.S. Navy found 3.5 tons."),
        ('He said "we will never give in." Then quiet.', 'He said "we will never give in."'),
    ],
)
def test_markup_is_removed(added, text):
    assert chosen(f"{PAGE}\n{added}").text == text


@pytest.mark.parametrize(
    "added",
    [
        f'{{| class="wikitable"\n|-\n| 2031\n{NEWS}\n|}}',
        f"{{{{Infobox\n| note = {NEWS}\n\n{NEWS}\n}}}}",
        f"<ref>{NEWS}</ref>",
        f"<!-- {NEWS} -->",
        f"== {NEWS} ==",
        f"[[File:A.jpg|thumb|{NEWS}]]",
        f"<gallery>\n{NEWS}\n</gallery>",
        f":''{NEWS}''",
        "[[Category:People who resigned from an academy in 2031]]",
        "She resigned from [[the academy on 14 March.",
    ],
)
def test_only_prose_is_quoted(added):
    assert chosen(f"{PAGE}\n{added}") is None


@pytest.mark.parametrize(
    ("citation", "sources"),
    [
        (
            "<ref>{{cite news|archive-url=https://old.example/|url=https://a.example/?x&amp;y}}</ref>",
            ["a.example/?x&y"],
        ),
        (" <ref>[https://a.example/1 Title]</ref><REF>https://b.example/2.</REF>", ["a.example/1", "b.example/2"]),
        ("<ref name=bio/><ref name='bio' />", ["bio.example/quill"]),
        ("{{r|late}}\n\n{{reflist|refs=<ref name=late>https://c.example/</ref>}}", ["c.example/"]),
        ("<ref name=late/>\n\n<references><ref name=late>https://c.example/</ref></references>", ["c.example/"]),
        ("<ref>{{cite journal|doi=10.1000/x}}</ref>", ["doi.org/10.1000/x"]),
        ("<ref>A book, page 4</ref> It rained.<ref>https://other.example/</ref>", []),
    ],
)
def test_sources_are_those_cited_for_the_sentence(citation, sources):
    found = chosen(f"{PAGE}\n{NEWS}{citation}")
    assert (found.text, found.sources) == (NEWS, tuple(f"https://{source}" for source in sources))


@pytest.mark.parametrize(
    ("language", "sentence"),
    [
        ("de", "Am 4. Januar 2027 entgleiste dort ein Zug."),
        ("als", "Dr Damm isch am 15. Jänner 2024 no eme lange Räge broche."),
        ("nl", "De dam brak op 4. Jan. 2031 na lange regen."),
        ("cs", "Hráz se protrhla 4. 3. 2031 po dešti."),
        ("hu", "A gát 2031. 03. 04. napján szakadt át."),
        ("en", "On Sept. 4, 2031, Lt. Cmdr. Lind climbed Mt. Vell by route No. 5 for 3 km."),
    ],
)
def test_a_sentence_is_not_cut_inside_a_date_or_an_abbreviation(language, sentence):
    assert [each.text for each in read(f"{sentence} {sentence}", language)] == [sentence, sentence]


@pytest.mark.parametrize(
    ("wiki", "old", "new"),
    [
        ("dewiki", "Sie lebt seit langem in Vell. ", "Sie trat am 14. März 2031 als Ministerin zurück."),
        ("ruwiki", "Она давно живёт в этом городе. ", "14 марта 2031 г. она ушла в отставку."),
        ("jawiki", "彼女は港町で育った。", "2031年3月14日、大臣を辞任した。"),
        ("zhwiki", "她在港口城市长大。", "她于2031年3月14日辞去部长职务。"),
        ("hiwiki", "वह इसी शहर में रहती हैं। ", "उन्होंने १४ मार्च २०३१ को इस्तीफ़ा दिया।"),
        ("arwiki", "نشأت في مدينة ساحلية صغيرة. ", "استقالت من منصبها في 14 مارس 2031."),
        ("thwiki", "เธอเติบโตในเมืองท่า<ref>A</ref> ", "เธอลาออกจากตำแหน่งรัฐมนตรี"),
    ],
)
def test_other_languages(wiki, old, new):
    found = chosen(f"{old}{new}<ref>https://a.example/</ref>", before=old, language=wiki.removesuffix("wiki"))
    assert (found.text, found.sources) == (new, ("https://a.example/",))


def test_a_long_sentence_is_cut_between_words():
    text = chosen(f"{PAGE}\nIt was {'very ' * 200}long.").text
    assert len(text) <= MAX_SENTENCE_CHARACTERS
    assert text.endswith(" very…")


@pytest.mark.parametrize(
    "unit", ["{{", "[[a|", "{{nowrap|a", "<ref>", "<ref ", "[http://a ", "A. ", "(", " ", "{{a}} ", "<references>", "9"]
)
def test_hostile_text_ends(unit):
    """Quadratic work on any of these would take minutes."""
    assert chosen(f"{NEWS}\n\n{unit * 100_000}{'}}' * 1000}").text == NEWS


_PIECES = "{{ }} [[ ]] [ ] | = <ref> </ref> <ref/> <!-- --> {| |} '' . &#1; \x01 7 \x02 http://a r cite date \ud800"


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*_PIECES.split(), "\n", " ", NEWS, NEWS]), max_size=30).map("".join))
def test_no_markup_or_mark_is_ever_quoted(text):
    found = chosen(text, before="")
    assert found is None or not re.search(r"[\x00-\x1f\x7f|<>]|\{\{|\[\[", found.text + "".join(found.sources))


def test_real_sentences_are_in_the_text_that_mwparserfromhell_reads(real_data):
    with lzma.open(real_data / "dumps" / "enwiki-anarchism.xml.lzma") as dump:
        texts = [unescape(text.decode()) for text in re.findall(rb"<text[^>/]*>([^<]*)</text>", dump.read(8 << 20))]
    agreeing = []
    for before, after in zip(texts[::8], texts[1::8], strict=False):
        if found := chosen(after, before=before):
            letters = re.sub(r"\W", "", mwparserfromhell.parse(after).strip_code())
            agreeing.append(re.sub(r"\W", "", found.text) in letters)
    assert len(agreeing) >= 5
    assert sum(agreeing) >= 0.9 * len(agreeing)
