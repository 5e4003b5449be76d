"""Links against mwparserfromhell, and reading what changed against reading it all.

For a long run add `--hypothesis-profile=long`.
"""

import re
from collections import Counter
from datetime import date
from unittest.mock import patch
from xml.sax.saxutils import escape

import mwparserfromhell
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikiquake.titles import TitleRules
from wikiquake.wikitext import TextReader, hunks, steps, words
from wikiquake.wikitext.claims import ClaimReader
from wikiquake.wikitext.hidden import without
from wikiquake.wikitext.sentences import MAX_SENTENCE_CHARACTERS

MORE = settings(max_examples=4 * settings().max_examples)
RULES = TitleRules.for_wiki("enwiki")
_UNSPACED = """
    [[ ]] [ ] | {{ }} {| |} = : # < > / ' " & ; - <!-- --> <!--x--> <nowiki> </nowiki> <nowiki/> <PRE </pre>
    [[Dam]] [[Weir|dam]] [[Café]] [[Ann's|"a">]] [[de: [[File: en: dam s é İ 水 坝 &amp; &#91; &#039; %5B
    http:// <b <ref> </ref> |thumb |style= __TOC__ 2031 . {{convert| {{date| {{r|
"""
FRAGMENTS = [*_UNSPACED.split(), "\n", "\n", " ", " ", "<math ", "\r", "The dam fell in the night. "]
SPELLINGS = [
    lambda text: escape(text, {'"': "&quot;"}),
    lambda text: escape(text, {"'": "&#039;"}),
    lambda text: text.replace("&", "&amp;").replace("<", "&lt;"),
    lambda text: re.sub(r"[&<>\[é\n]", lambda found: f"&#{ord(found[0])};", text),
]
soup = st.lists(st.sampled_from(FRAGMENTS), max_size=25)
# The version edited, counting back; a place; how much goes; where that is put back, if at all; what comes.
edits = st.tuples(st.integers(1, 3), st.integers(0, 80), st.integers(0, 8), st.none() | st.integers(0, 80), soup)


def history(changes):
    """Each text with the position of its parent."""
    pages, parents = [[]], [0]
    for back, start, length, goal, fragments in changes:
        parents.append(max(len(pages) - back, 0))
        page = list(pages[parents[-1]])
        taken, page[start : start + length] = page[start : start + length], fragments
        if goal is not None:
            page[goal:goal] = taken
        pages.append(page)
    return list(zip(map("".join, pages), parents, strict=True))


def read_whole(text):
    """How often the text has each article, each link as written, and each word."""
    version = TextReader(RULES).read(text.encode())
    visible = without(version.text, version.hidden)
    step = TextReader(RULES)._step(version, b"", visible)
    counted = words.WordFinder(RULES, bytes).gains(step)
    return version.links, Counter(step.links), Counter({word.decode(): count for word, count in counted.items()})


def check_history(texts, spellings, remembered_bytes):
    reader, read = TextReader(RULES, words=True, xml_escaped=bool(spellings)), []
    wholes = [read_whole(text) for text, _ in texts]
    # With these, short texts take the ways that long ones do.
    with (
        patch.multiple(hunks, _MIN_DIVIDED_BYTES=8, _ANCHOR_BYTES=3, _NUMBER_BYTES=4),
        patch.object(words, "_MIN_SIFTED_BYTES", 30),
        patch.object(steps, "_REMEMBERED_BYTES", remembered_bytes),
    ):
        for number, (text, parent) in enumerate(texts):
            spelled = spellings[number % len(spellings)](text) if spellings else text
            read.append(reader.read(spelled.encode(), read[parent] if read else None))
            assert read[-1].links == wholes[number][0]
        for old, (old_articles, old_links, old_words) in zip(read, wholes, strict=True):
            for new, (articles, links, new_words) in zip(read, wholes, strict=True):
                change = reader.change(old, new)
                assert change.links == sorted(articles.keys() - old_articles.keys())
                assert change.links_touched == sorted({title for title, _ in links - old_links})
                assert change.words == sorted(w for w in new_words - old_words if 2 <= len(w) <= 40 or w in "水坝")


@MORE
@given(st.lists(edits, min_size=2, max_size=7), st.lists(st.sampled_from(SPELLINGS)), st.sampled_from([900, 1 << 20]))
def test_any_two_versions_compare_as_their_whole_texts_do(changes, spellings, remembered_bytes):
    check_history(history(changes), spellings, remembered_bytes)


@MORE
@given(st.binary(max_size=400), st.binary(max_size=20), st.integers(0, 400), st.integers(0, 9))
def test_hunks_turn_the_old_text_into_the_new(noise, inserted, start, length):
    old = noise.translate(bytes(b"[[\n\0ab"[byte % 6] for byte in range(256)))
    new = rebuilt = old[:start] + inserted + old[start + length :]
    with patch.multiple(hunks, _MIN_DIVIDED_BYTES=8, _ANCHOR_BYTES=3, _NUMBER_BYTES=4):
        for old_start, old_end, new_start, new_end in reversed(hunks.find_hunks(old, new)):
            rebuilt = rebuilt[:new_start] + old[old_start:old_end] + rebuilt[new_end:]
    assert rebuilt == old


_IN_TARGETS = "dam Weir é 水 _ ' , (a) #b : de: Talk: en: &amp; &eacute; %41 2031"
targets = st.lists(st.sampled_from([*_IN_TARGETS.split(), " "]), min_size=1, max_size=4).map("".join)
plain = st.sampled_from(["a dam", " ", "'''", "R&D", "水", "a > b", "[1] ", "<br>", "<nowiki/>", "&#91;&#91;A]] "])
links = targets.map("[[{}]]".format) | st.builds("[[{}|{}]]".format, targets, st.sampled_from(["", "a|b", "a [b] c"]))
AROUND = [
    *("{{box|a=%s}}", "{{box\n| %s\n}}", "{{{1|%s}}}", "<ref>%s</ref>", '<span title="a">%s</span>', "\n* %s\n"),
    *("[[File:A.png|thumb|%s ]]", "\n{|\n|-\n| %s\n|}\n", "\n== %s ==\n"),
]
HIDING = ["<!--%s-->", "<nowiki>%s</nowiki>", "<pre class='a'>%s</pre>", "<MATH>%s</MATH >", "<source>%s</source>"]
runs = st.lists(plain | links, max_size=4).map("".join)
well_formed = st.recursive(
    runs | st.builds(str.__mod__, st.sampled_from(HIDING), runs),
    lambda inner: st.lists(inner, max_size=4).map(" ".join) | st.builds(str.__mod__, st.sampled_from(AROUND), inner),
    max_leaves=12,
)


@MORE
@given(well_formed)
def test_links_of_well_formed_text_are_those_of_mwparserfromhell(text):
    parsed = mwparserfromhell.parse(text, skip_style_tags=True).ifilter_wikilinks()
    expected = Counter(filter(None, (RULES.article(str(link.title)) for link in parsed)))
    assert TextReader(RULES).read(text.encode()).links == expected


@MORE
@given(soup, soup, st.text(max_size=5))
def test_any_markup_gives_a_plain_sentence_or_none(before, added, noise):
    after = "".join([*before, noise, *added, "\n\nThe weir broke on 4 March 2031."])
    said = ClaimReader("enwiki").read("Weir", "".join(before), after, date(2031, 3, 4))
    for sentence in filter(None, (claim.sentence for claim in said.claims)):
        assert len(sentence) <= MAX_SENTENCE_CHARACTERS
        assert not re.search(r"\[\[|\{\{|[<>\x00-\x1f\x7f]", sentence)


@pytest.mark.parametrize("spelling", [str, *SPELLINGS])
def test_a_tags_length_is_counted_alike_in_every_spelling(spelling):
    text = "<pre " + '"' * 900 + ">[[Dam]]</pre>"
    assert TextReader(RULES, xml_escaped=spelling is not str).read(spelling(text).encode()).links == {}
