import re
from xml.sax.saxutils import unescape

import mwparserfromhell
import py7zr

from wikiquake.titles import TitleRules
from wikiquake.wikitext import TextReader

RULES = TitleRules.for_wiki("chwiki")


def parsed_links(escaped):
    code = mwparserfromhell.parse(unescape(escaped.decode(), {"&quot;": '"'}), skip_style_tags=True)
    return {RULES.article(str(link.title)) for link in code.ifilter_wikilinks()} - {None}


def test_links_agree_with_mwparserfromhell(real_data, tmp_path):
    """Follows every article through its history, and compares every third revision counting back from the last."""
    with py7zr.SevenZipFile(real_data / "dumps" / "chwiki-latest-pages-meta-history.xml.7z") as archive:
        archive.extractall(tmp_path)
    (dump,) = tmp_path.iterdir()
    articles = [page for page in dump.read_bytes().split(b"<page>") if b"<ns>0</ns>" in page]
    dump.unlink()
    reader = TextReader(RULES, xml_escaped=True)
    shared = either = 0
    for page in articles:
        version = None
        texts = re.findall(rb"<text[^>/]*>([^<]*)</text>", page)
        for number, text in enumerate(texts, 1):
            version = reader.read(text, version)
            if (len(texts) - number) % 3 == 0:
                # In MediaWiki an unclosed comment hides the rest of the page; the oracle needs it closed to agree.
                expected = parsed_links(text + b"--&gt;")
                shared += len(expected & version.links.keys())
                either += len(expected | version.links.keys())
    assert either > 10_000
    assert shared >= 0.99 * either
