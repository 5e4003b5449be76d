"""Made-up XML dumps, spelled as MediaWiki spells them."""

import hashlib
import random
from datetime import UTC, datetime, timedelta
from xml.sax.saxutils import escape

import numpy as np
from polars.testing import assert_frame_equal

START = datetime(2031, 3, 4, tzinfo=UTC)
HIDDEN = object()
_SITEINFO = """<siteinfo><dbname>dewiki</dbname><case>first-letter</case><namespaces>
<namespace key="0" /><namespace key="1">Diskussion</namespace><namespace key="6">Datei</namespace>
<namespace key="100">Werkstatt</namespace></namespaces></siteinfo>"""


def _escape(text):
    return escape(text, {'"': "&quot;"})


def revision(number, hour, text, *, parent=None, user="O'Ann", comment="a <b> & c", model="wikitext", old=False):
    time = f"{START + timedelta(hours=hour):%Y-%m-%dT%H:%M:%SZ}"
    if text is HIDDEN:
        content = '<text bytes="-1" deleted="deleted" />\n<sha1 />'
    elif old:
        content = f'<text xml:space="preserve">{_escape(text)}</text>'
    else:
        sha1 = np.base_repr(int(hashlib.sha1(text.encode()).hexdigest(), 16), 36).lower().zfill(31)
        content = (
            f"<model>{model}</model>\n<format>text/x-wiki</format>\n"
            f'<text bytes="{len(text.encode())}" xml:space="preserve">{_escape(text)}</text>\n<sha1>{sha1}</sha1>'
        )
    parent_id = "" if parent is None else f"<parentid>{parent}</parentid>\n"
    return (
        f"<revision>\n<id>{number}</id>\n{parent_id}<timestamp>{time}</timestamp>\n"
        f"<contributor>\n<username>{_escape(user)}</username>\n<id>7</id>\n</contributor>\n"
        f"<comment>{_escape(comment)}</comment>\n{content}\n</revision>\n"
    )


def chain(texts, *, first=1, hours=1, **options):
    """A page's whole history, one revision every few hours."""
    return [
        revision(first + n, n * hours, text, parent=first + n - 1 if n and not options.get("old") else None, **options)
        for n, text in enumerate(texts)
    ]


def page(revisions, title="Dam", *, number=1, namespace=0, redirect=None):
    ns = "" if namespace is None else f"<ns>{namespace}</ns>\n"
    target = f'<redirect title="{_escape(redirect)}" />\n' if redirect else ""
    return f"<page>\n<title>{_escape(title)}</title>\n{ns}<id>{number}</id>\n{target}{''.join(revisions)}</page>\n"


def dump(*pages, schema=11, siteinfo=_SITEINFO):
    root = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.{schema}/" version="0.{schema}">'
    return f"{root}\n{siteinfo}\n{''.join(pages)}</mediawiki>\n"


def random_texts(seed, count):
    """Each text is the last with a line added or removed, or else is hidden."""
    rng, lines, texts = random.Random(seed), [], []
    for _ in range(count):
        if len(lines) > 1 and rng.random() < 0.3:
            lines.pop(rng.randrange(len(lines)))
        else:
            filler = rng.choice(['<ref name="ü">', "R&D", "[[Ann's]]", "水", "plain "]) * rng.randrange(60)
            lines.insert(rng.randint(0, len(lines)), f"word{rng.randrange(99)} [[Topic {rng.randrange(30)}]] {filler}")
        texts.append(HIDDEN if rng.random() < 0.15 else "\n".join(lines))
    return texts


def random_pages(seed):
    """Each page's title, id, namespace and revisions."""
    heads = [("Dam", 0), ("Diskussion:Dam", 1), ('R&D "Ü"', 0), ("River", 0)]
    return [
        (title, n, namespace, chain(random_texts(seed + n, 20), first=100 * n, hours=5))
        for n, (title, namespace) in enumerate(heads, 1)
    ]


def random_dump(seed=0, start=0, stop=80):
    """Revisions `start` to `stop` of one wiki, cut wherever that falls."""
    pages = []
    for title, n, namespace, revisions in random_pages(seed):
        if kept := [each for place, each in enumerate(revisions, 20 * (n - 1)) if start <= place < stop]:
            pages.append(page(kept, title, number=n, namespace=namespace, redirect="Dam" if n == 4 else None))
    return dump(*pages)


def assert_same_tables(left, right):
    for table in ("edits", "page_days", "redirects"):
        assert_frame_equal(getattr(left, table), getattr(right, table))
