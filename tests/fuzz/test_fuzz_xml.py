"""The XML scanner against lxml on the same bytes. For a long run add `--hypothesis-profile=long`."""

import io
import re
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from sources.made_up_dumps import HIDDEN, assert_same_tables, chain, dump, page

from wikiquake.errors import InputError
from wikiquake.model.history import History
from wikiquake.sources import ReadOptions
from wikiquake.sources.dump import scanner
from wikiquake.sources.dump.reading import read_dump
from wikiquake.sources.dump.records import DumpPage, Revision
from wikiquake.sources.dump.text import Text

MORE = settings(max_examples=8 * settings().max_examples)
TEXTS = ['[[A|"b" > c\'s]] R&D\n<ref>ü</ref>', '[[A|"b" > c\'s]] R&D\n[[水]] x', HIDDEN, "", '[[A|"b" > c\'s]]']
SEEDS = [
    dump(page(chain(TEXTS), 'R&D "Ü"', redirect="Ann's")).encode(),
    dump(page(chain(TEXTS[:2], old=True), "Datei:A", namespace=None), schema=3).encode(),
    dump(page(chain(["a"]), "A"), page(chain(["b", "[[c]]"], first=5), "B", number=2), siteinfo="").encode(),
]
INSERTS = [
    *(bytes([byte]) for byte in b"<>&\"'/=:;-0 \t\r\n\0\x01\x0b\x0c\x1f\x7f\xc3\xff"),
    *(character.encode(errors="surrogatepass") for character in "\x85\xa0\u3000\ufeff\ufffe\uffff\ud800\U0001f30a"),
    *b"]]> <![CDATA[ <![CDATA[<]]> <!-- --> -- <!--x--> <!--x--y--> <?p?> <?xml?> <? <!DOCTYPE".split(),
    *b"&amp; &lt; &apos; &nbsp; &#039; &#13; &#13;&#10; &#x26; &#0; &#1; &#xD800; &#1114112; &# &#;".split(),
    *b"<x/> <x> </x> <x:y/> <minor/> <sha1/> <page> </page> <revision> </revision> </text> <id>3</id>".split(),
    *(b' bytes="3"', b' bytes="0"', b' id="1"', b' deleted="deleted"', b' xml:space="preserve"', b' sha1="a"'),
    *(b"9" * 9, b"9" * 16, b"9" * 30, b"<model>css</model><format>text/css</format>", b"\r\n", b""),
]


@st.composite
def mutants(draw):
    """Changes are made mostly at the edges of tags and values, where the patterns decide."""
    xml = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 3))):
        edges = [found.end() for found in re.finditer(rb'[>"]|(?=[<>])', xml)]
        at = draw(st.sampled_from(edges) | st.integers(0, len(xml)))
        if draw(st.integers(0, 5)):
            new = draw(st.sampled_from(INSERTS))
        else:
            new = draw(st.sampled_from(re.findall(rb"<(?:\w+[^<]*</\w+>|[^<]*>)", xml)))
        xml = xml[:at] + new + xml[at + draw(st.sampled_from([0, 0, 0, 1, 5])) :]
    return xml


class Trickle(io.BytesIO):
    """Gives less than is asked for, as a network stream may."""

    def readinto(self, buffer):
        return super().readinto(buffer[:3])


def scanned(xml, stream=io.BytesIO):
    """The records, with each text as its characters and size; None if the dump is refused."""
    records, previous = [], None
    try:
        for record in scanner.Scanner(stream(xml), "enwiki"):
            if isinstance(record, Revision) and record.text is not None:
                text = Text(record.text)
                size, previous = text.size(previous), text
                record.text = etree.fromstring(b"<t>%b</t>" % text.checked()).text or "", size
            records.append(record)
    except ValueError:
        return None
    return records


def without_fast_path():
    never = re.compile(b"(?!)")
    return patch.multiple(scanner, _PAGE_HEAD=never, _REVISION_HEAD=never)


def check_against_lxml(xml, buffer_bytes):
    records = scanned(xml)
    with without_fast_path():
        assert scanned(xml) == records
    with patch.object(scanner, "_BUFFER_BYTES", buffer_bytes):
        assert scanned(xml) == records
    try:
        root = etree.fromstring(xml, etree.XMLParser(remove_comments=True, remove_pis=True))
    except etree.XMLSyntaxError:
        assert records is None
        return
    if records is None:
        return
    titles = [each.findtext("{*}title").strip() for each in root.iterfind("{*}page")]
    assert [record.title for record in records if isinstance(record, DumpPage)] == titles
    revisions = [record for record in records if isinstance(record, Revision)]
    for revision, element in zip(revisions, root.iterfind("{*}page/{*}revision"), strict=True):
        assert revision.id is None or revision.id == int(element.findtext("{*}id"))
        time = datetime.fromisoformat(element.findtext("{*}timestamp").strip())
        assert revision.timestamp == time.replace(tzinfo=time.tzinfo or UTC)
        assert revision.comment is None or revision.comment == element.findall("{*}comment")[-1].text
        text = element.findtext("{*}text") or ""
        if revision.text is None:
            assert not text or "deleted" in element.find("{*}text").attrib
        else:
            assert revision.text == (text, len(text.encode()))


def tables(xml):
    batches = []
    read_dump(xml, ReadOptions(words=True), batches.append, lambda offset: None)
    return batches[0]


@MORE
@given(mutants(), st.integers(64, 1500))
def test_mutants_are_read_as_lxml_reads_them(xml, buffer_bytes):
    check_against_lxml(xml, buffer_bytes)


@given(mutants())
def test_mutants_give_tables_or_an_input_error(xml):
    try:
        read = tables(xml)
    except InputError:
        assert scanned(xml) is None
    else:
        assert isinstance(read, History)


@given(st.randoms(use_true_random=False))
def test_spelling_each_revision_differently_changes_no_table(rng):
    def respelled(revision):
        text = revision[2]
        for usual, others in {b"&quot;": b'" &#34;', b"'": b"&#039; &apos;", b"&gt;": b"> &#x3e;"}.items():
            text = text.replace(usual, rng.choice([usual, *others.split()])).replace(b"]]>", b"]]&gt;")
        return revision[1] + rng.choice([b">", b" >"]) + text

    xml = re.sub(rb"(<text[^/>]*)>([^<]*)", respelled, SEEDS[0])
    assert_same_tables(tables(xml), tables(SEEDS[0]))


@pytest.mark.parametrize("seed", SEEDS, ids=["usual", "old", "two pages"])
def test_the_buffer_may_end_at_every_byte(seed):
    whole = scanned(seed)
    assert whole
    assert scanned(seed, Trickle) == whole
    for size in range(8, len(seed)):
        with patch.multiple(scanner, _BUFFER_BYTES=size, _LONGEST_USUAL_HEAD=size % 2 * 4096):
            assert scanned(seed) == whole


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((place, damage + place) for place in (b"&lt;ref", b"a &lt;b", b"R&amp;D &q") for damage in (b"]]>", b"\1")),
        *((place, "\uffff".encode() + place) for place in (b"&lt;ref", b"a &lt;b", b"R&amp;D &q", b"Ann's")),
        (b"&lt;ref", b"&#13;\n"),
        (b"<title>", "<title>\xa0".encode()),
        (b"<title>", b"<title>&#13;"),
        (b"<text ", b'<text bytes="3" '),
        (b"</page>", b"</pa ge>"),
        (b"</page>", b"<!-- a -- b --></page>"),
        (b"</page>", b"<!-- \xff --></page>"),
        (b"</page>", b'<?xml version="1.0"?></page>'),
        (b"<mediawiki", b"<?xml?><mediawiki"),
    ],
)
def test_each_kind_of_disagreement_once_found(old, new):
    assert old in SEEDS[0]
    check_against_lxml(SEEDS[0].replace(old, new, 1), 100)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'key="6"', b'key="9999999999"', "whole number"),
        (b"</revision>", b'<content><text bytes="%b"/></content>' % (b"9" * 18) * 10 + b"</revision>", "12 digits"),
        (b"<title>", b"<title>" + b"a" * 2000, "title"),
        (b"<dbname>", b"<dbname>" + b"a" * 2000, "dbname"),
        (b"<mediawiki", b'<mediawiki a="%b"' % (b"a" * 5000), "a tag is longer"),
        (b"<namespaces>", b"<namespaces>" + b'<namespace key="9">A</namespace>' * 50_000, "of tags"),
        (b"<comment>", b"<a>" * 5000 + b"</a>" * 5000 + b"<comment>", "depth"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_input_past_a_limit_is_refused(old, new, cause):
    with pytest.raises(InputError, match=cause):
        tables(SEEDS[0].replace(old, new))


def test_long_comments_make_batches_smaller():
    batches, xml = [], dump(page(chain(["a"] * 100, comment="a" * 250_000))).encode()
    read_dump(xml, ReadOptions(), batches.append, lambda offset: None)
    assert len(batches) > 1
    assert sum(batch.edits.height for batch in batches) == 100
