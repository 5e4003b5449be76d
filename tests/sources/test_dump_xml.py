import bz2
import csv
import gzip
import io
import lzma
import os
import random
import re
from functools import partial

import polars as pl
import py7zr
import pytest
from lxml import etree
from sources.made_up_dumps import assert_same_tables, chain, dump, page, random_dump

from wikiquake.errors import InputError
from wikiquake.sources import ReadOptions, load_edits
from wikiquake.sources.dump import scanner
from wikiquake.sources.dump.order import DisorderError
from wikiquake.sources.dump.reading import read_dump
from wikiquake.sources.files.compression import open_decompressed

XML = random_dump()


def as_cdata(xml):
    root = etree.fromstring(xml)
    for element in root.iter("{*}text", "{*}comment", "{*}title"):
        if element.text:
            element.text = etree.CDATA(element.text)
    return etree.tostring(root, encoding="unicode")


SPELLINGS = {
    "declaration": lambda xml: '\ufeff<?xml version="1.0" encoding="UTF-8"?>\n<!-- <page> -->' + xml + "<!-- end -->",
    "cdata": as_cdata,
    "comments": lambda xml: xml.replace("Topic 1", "To<!-- </text> -->pic<?p ?> 1").replace("<ns>", "<!--<ns>9--><ns>"),
    "commented out": lambda xml: xml.replace("</page>", f"<!-- {chain(['x'], first=9)[0]} --></page>"),
    "quotes": lambda xml: re.sub(r'="([^"]*)"', r" = '\1'", xml),
    "attribute order": lambda xml: re.sub(r'(bytes="\d+") (xml:space="preserve")', r'\2 note="a>b" \1', xml),
    "crlf": lambda xml: xml.replace("\n", "\r\n"),
    "crlf without sizes": lambda xml: re.sub(r'bytes="\d+" ', "", xml).replace("\n", "\r\n"),
    "one line": lambda xml: xml.replace(">\n<", "><"),
    "prefixes": lambda xml: re.sub(r"<(/?)", r"<\1mw:", xml).replace("xmlns=", "xmlns:mw="),
    "references": lambda xml: re.sub(r'bytes="\d+" ', "", xml).replace("ü", "&#252;").replace("[[", "&#x5b;["),
    "ascii": lambda xml: xml.encode("ascii", "xmlcharrefreplace").decode().replace("&amp;", "&#38;"),
    "apostrophes": lambda xml: re.sub(r'bytes="\d+" ', "", xml).replace("'", "&#039;"),
    "named apostrophes": lambda xml: xml.replace("'", "&apos;"),
    "spaced tags": lambda xml: re.sub(r"(</?\w+)>", r"\1 >", xml),
    "unknown elements": lambda xml: re.sub("(<page>|<revision>|<comment>)", r"<new><text>x</text></new>\1", xml),
    "offset": lambda xml: xml.replace("Z</timestamp>", "+00:00</timestamp>"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_any_spelling_gives_the_same_tables(load, name):
    assert SPELLINGS[name](XML) != XML
    assert_same_tables(load(SPELLINGS[name](XML), words=True), load(XML, words=True))


@pytest.mark.parametrize("size", [64, 700, 5000])
def test_the_buffer_may_end_anywhere(load, monkeypatch, size):
    whole = load(XML)
    monkeypatch.setattr(scanner, "_BUFFER_BYTES", size)
    assert_same_tables(load(XML), whole)
    assert_same_tables(load(as_cdata(XML)), whole)


def seven_zip(data, filters=None, names=("a.xml",), **options):
    packed = io.BytesIO()
    with py7zr.SevenZipFile(packed, "w", filters=filters, **options) as archive:
        for name in names:
            archive.writestr(data, name)
    return packed.getvalue()


COMPRESSIONS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "multistream": lambda data: bz2.compress(data[:999]) + bz2.compress(data[999:]),
    "xz": lzma.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "7z": seven_zip,
    "7z lzma": lambda data: seven_zip(data, [{"id": py7zr.FILTER_LZMA}]),
    "7z bzip2": lambda data: seven_zip(data, [{"id": py7zr.FILTER_BZIP2}]),
    "7z stored": lambda data: seven_zip(data, [{"id": py7zr.FILTER_COPY}]),
}


@pytest.mark.parametrize("name", COMPRESSIONS)
def test_compressed_dumps_read_whole_or_not_at_all(load, name):
    packed = COMPRESSIONS[name](XML.encode())
    assert_same_tables(load(packed), load(XML))
    middle = len(packed) // 2
    for damaged in (packed[:middle], packed[:-5], packed[:middle] + b"abcd" + packed[middle + 4 :]):
        with pytest.raises(InputError, match=r"edits\.dat: .*(truncated|damaged)"):
            load(damaged)


def test_archives_that_cannot_be_streamed_are_refused(load):
    with pytest.raises(InputError, match="holds 2 files"):
        load(seven_zip(XML, names="ab"))
    with pytest.raises(InputError, match="encrypted"):
        load(seven_zip(XML, password="x"))


def test_every_truncation_is_an_error_with_its_position(load):
    xml = dump(page(chain(["a", "b"]))).encode().rstrip()
    for length in range(100, len(xml), 3):
        with pytest.raises(InputError, match=r"edits\.dat: near byte [\d,]+ .*truncated"):
            load(xml[:length])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"<mediawiki", b'<!DOCTYPE m [<!ENTITY e "x">]><mediawiki', "DOCTYPE"),
        (b"<mediawiki", b'<?xml version="1.0" encoding="latin1"?><mediawiki', "Convert it to UTF-8"),
        (b"mediawiki", b"html", "not a MediaWiki export"),
        (b"</mediawiki>", b"</mediawiki><mediawiki>", "more follows"),
        (b"Topic", b"&e;", "'Dam'.*damaged.*'e'"),
        (b"Topic", b"\xff", "damaged"),
        (b"Topic", b"\0", "damaged"),
        (b"Topic", b"<b>x</b>", "holds the element"),
        (b"</revision>\n<revision>", b"", "twice"),
        (b"</page>\n<page>", b"", "<title> comes after"),
        (b"</page>\n", b"", "'Dam': a <page> is not closed(?!.*Download)"),
        (b"</revision>\n</page>\n<page>", b"<page>", "'Dam': a <page> is not closed"),
        (b"</page>\n</mediawiki>", b"</mediawiki>", "'River': a <page> is not closed"),
        (b"</page>", b"junk</page>", "text between"),
        (b"2031-03", b"2031-13", "month"),
        (b"<id>101", b"<id>x", "whole number"),
        (b"<title>Dam</title>", b"", "no <title>"),
    ],
)
def test_bad_xml_is_refused(load, old, new, cause):
    with pytest.raises(InputError, match=rf"edits\.dat: near byte .*{cause}"):
        load(XML.encode().replace(old, new))


def test_an_endless_element_is_refused(load, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_ELEMENT_BYTES", 1 << 21)
    with pytest.raises(InputError, match="longer than 2 MiB"):
        load(dump(page(chain(["a" * (3 << 20)]))))


def test_what_lxml_finds_malformed_is_refused(load):
    rng, xml, refused = random.Random(0), dump(page(chain(['a "ü" <b>', "[[B]] & c"]))).encode(), 0
    for _ in range(400):
        at = rng.randrange(1, len(xml))
        mutant = xml[:at] + rng.choice([b"", b"<", b"&", b'"', b"/", b"\xff", b"\0"]) + xml[at + rng.randrange(9) :]
        try:
            etree.fromstring(mutant)
        except etree.XMLSyntaxError:
            refused += 1
            with pytest.raises(InputError):
                load(mutant)
    assert refused > 200


def real_dumps(real_data):
    with (real_data / "dumps" / "counts.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            is_slow = int(row["xml_bytes"]) > 1e9 and not os.environ.get("WIKIQUAKE_SLOW_TESTS")
            if not is_slow and "wikihadoop" not in row["file"]:
                yield real_data / "dumps" / row["file"], row


def count(path, options):
    read = partial(read_dump, path, options, lambda batch: None, lambda offset: None)
    try:
        return read()
    except DisorderError:
        return read(sort=True)


def repeated_pages(path):
    """The table counts <page> elements, and a dump may give one page in several."""
    with open_decompressed(path) as stream:
        titles = re.findall(rb"<title>(.*?)</title>", stream.read())
    return len(titles) - len(set(titles))


def test_real_dumps_have_their_counts(real_data):
    for path, row in real_dumps(real_data):
        loaded = load_edits(path)
        articles = count(path, ReadOptions(links=False, namespaces=[0]))
        found = (
            count(path, ReadOptions(links=False)).pages + repeated_pages(path),
            loaded.edits.height + sum(loaded.inputs[0].left_out.values()),
            loaded.edits.filter(pl.col("namespace") == 0).height + articles.left_out.total(),
        )
        assert found == (int(row["pages"]), int(row["revisions"]), int(row["article_revisions"])), path
    with pytest.raises(InputError, match="not a MediaWiki export"):
        load_edits(real_data / "dumps" / "samples" / "wikihadoop-page_sample.xml")


def test_the_fast_path_agrees_with_lxml_on_real_dumps(real_data, monkeypatch):
    paths = [path for path, row in real_dumps(real_data) if int(row["xml_bytes"]) < 5e6]
    fast = [load_edits(path, ReadOptions(words=True)) for path in paths]
    for name in ("_PAGE_HEAD", "_REVISION_HEAD"):
        monkeypatch.setattr(scanner, name, re.compile(b"(?!)"))
    for path, loaded in zip(paths, fast, strict=True):
        assert_same_tables(load_edits(path, ReadOptions(words=True)), loaded)
        with open_decompressed(path) as stream:
            revisions = list(etree.fromstring(stream.read()).iter("{*}revision"))
        revisions = [each for each in revisions if ">" not in each.findtext("{*}contributor/{*}username", "")]
        comments = {int(each.findtext("{*}id")): each.findtext("{*}comment") or None for each in revisions}
        assert dict(loaded.edits.select("rev_id", "comment").iter_rows()) == comments
