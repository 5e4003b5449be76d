import json
import lzma
import re
import tarfile
from datetime import date
from html import unescape

import httpx
import pytest

from wikiquake import InputError
from wikiquake.evaluation.comparison import evaluate_portal
from wikiquake.evaluation.portal.items import Item
from wikiquake.evaluation.portal.reading import read_portal

BULLETS = """<!-- All news items below this line -->'''Disasters'''
*[[Rainy season]]
**[[Velmora flood|The flood]]
****The [[ash_River#Course|Ash]] bursts in [[Velmora]]. [https://news.example/1 (News)]
<!-- *[[Hidden]] -->
;Politics
*[[Ilse Varn]] resigns. [https://news.example/2 (News)]
*A [[Tax & duty|tax]] passes. [https://news.example/3 (News)]
"""
WIKITEXT = "{{Current events|year=2031|month=03|day=4|content=\n" + BULLETS + "}}"
HTML = """<div class="vevent"><span class="bday dtstart">2031-03-04</span><ul><li>edit</li></ul>
<div class="description"><p><b>Disasters</b></p><ul><li><a href="/wiki/Rainy_season">Rainy season</a>
<ul><li><a href="./Velmora_flood">The flood</a><ul><li>The <a href="/wiki/Ash_River#Course">Ash</a> bursts in
<a class="new" href="/w/index.php?title=Velmora&amp;action=edit&amp;redlink=1">Velmora</a>.
<a class="external text" href="https://news.example/wiki/1">(News)</a></li></ul></li></ul></li></ul>
<div role="heading">Politics</div><ul><li><a href="https://wiki.example/wiki/Ilse_Varn">Ilse Varn</a> resigns.</li>
<li>A <a href="/wiki/Tax_%26_duty">tax</a> passes.</li></ul></div></div>"""
DAY = date(2031, 3, 4)
ITEMS = [
    Item(day=DAY, category=category, story=topics[-1] if topics else None, text=text, pages=pages, topics=topics)
    for category, text, pages, topics in [
        ("Disasters", "The Ash bursts in Velmora.", ("Ash River", "Velmora"), ("Rainy season", "Velmora flood")),
        ("Politics", "Ilse Varn resigns.", ("Ilse Varn",), ()),
        ("Politics", "A tax passes.", ("Tax & duty",), ()),
    ]
]


@pytest.fixture
def events(tmp_path):
    planted = [(4, "Velmora flood", "Velmora"), (5, "Ilse Varn", "Her party"), (4, "Cup final"), (9, "Tax & duty")]
    lines = [
        {"score": 1, "start": f"2031-03-0{day}T12:00:00Z", "pages": [{"wiki": "enwiki", "title": t} for t in titles]}
        for day, *titles in planted
    ]
    (tmp_path / "events").write_text("\n".join(map(json.dumps, lines)))
    return tmp_path / "events"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("day", WIKITEXT),
        ("day", "{{Current events header|2031|03|04}}\n" + BULLETS),
        ("day", "{{Current events|top=yes|year=2031|month=3|day=4}}\n" + BULLETS + "{{Current events|bottom=yes}}"),
        ("2031_March_4.txt", BULLETS),
        ("day", HTML),
    ],
)
def test_every_form_gives_the_same_items(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_portal(tmp_path / name) == ITEMS


def test_folders_and_archives(tmp_path):
    (folder := tmp_path / "pages").mkdir()
    (folder / "day.html.xz").write_bytes(lzma.compress(HTML.encode()))
    (folder / "._day.html").write_bytes(b"\xff")
    with tarfile.open(tmp_path / "all.tgz", "w:gz") as archive:
        archive.add(folder, "./pages")
    assert read_portal(folder) == read_portal(tmp_path / "all.tgz") == ITEMS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BULLETS, "not a dated page"),
        ("<p><a>Home</a>", "no day"),
        ('{"date": "soon"}', "line 1"),
        (WIKITEXT.replace("03", "13"), "not a date"),
    ],
)
def test_bad_pages(tmp_path, text, cause):
    (tmp_path / "page").write_text(text)
    with pytest.raises(InputError, match=f"page: .*{cause}"):
        read_portal(tmp_path / "page")


def colours(events, *arguments, **options):
    result = evaluate_portal(events, *arguments, **options)
    assert "not precision" in result.notes[0]
    (overlap,) = result.methods.values()
    return [[match.colour for match in side.matches] for side in (overlap.events, overlap.stories)]


def test_colours_in_both_directions(events, tmp_path):
    (tmp_path / "a.html").write_text(HTML)
    (tmp_path / "b.jsonl").write_text('{"date": "2031-03-05", "story": "Velmora flood", "pages": ["Aid"]}')
    pages = [tmp_path / "a.html", tmp_path / "b.jsonl"]
    assert colours(events, pages) == [["green", "yellow", "red"], ["yellow", "green", "red"]]
    assert colours(events, pages, tolerance=0) == [["green", "red", "red"], ["yellow", "red", "red"]]
    (tmp_path / "a.html").write_text(HTML.replace("2031", "2030"))
    with pytest.raises(InputError, match="only 2030-03-04"):
        evaluate_portal(events, pages[0])


def test_a_real_wiki_serves_the_days_and_renders_the_same_items(events, mediawiki, tmp_path):
    mediawiki.edit("Portal:Current events/2031 March 4", WIKITEXT)
    assert colours(events, "api", api_url=mediawiki.api_url) == [["green", "red"], ["yellow", "green", "red"]]
    query = {"action": "parse", "text": BULLETS, "contentmodel": "wikitext", "format": "json"}
    rendered = httpx.get(mediawiki.api_url, params=query, trust_env=False).json()["parse"]["text"]["*"]
    frame = '<div class="vevent"><i class="dtstart">2031-03-04</i><div class="description">{}</div></div>'
    (tmp_path / "day").write_text(frame.format(rendered), encoding="utf-8")
    assert read_portal(tmp_path / "day") == ITEMS


def test_all_real_days_keep_every_link_and_story(real_data):
    path = real_data / "portal" / "days-2025-2026.tar.xz"
    items = read_portal(path)
    with tarfile.open(path) as archive:
        pages = {member.name[:10]: archive.extractfile(member).read().decode() for member in archive}
    assert len(pages) == len({item.day for item in items}) == 285
    for day, page in pages.items():
        own = [item for item in items if item.day == date.fromisoformat(day)]
        content = page.partition('content description">')[2]
        links = [link for link in re.findall(r"<a [^>]*>", content) if not re.search('class="ext(ernal|iw)', link)]
        titles = {unescape(title) for link in links for _, title in re.findall(r"""title=(["'])(.*?)\1""", link)}
        titles = {title.removesuffix(" (page does not exist)") for title in titles}
        expected = {title for title in titles if not re.match("(Wikipedia|Help|Category|Portal|Template|File):", title)}
        assert {title for item in own for title in item.pages + item.topics} == expected, day
        depth, nested = 0, []
        for tag, text in re.findall(r"(</?ul>|<li>)((?:(?!</?ul>|</?li).)*(?:</li>)?)", content, re.DOTALL):
            depth += {"<ul>": 1, "</ul>": -1}.get(tag, 0)
            if tag == "<li>" and (text.endswith("</li>") or 'class="external' in text):
                nested.append(depth > 1)
        assert [item.story is not None for item in own] == nested, day


@pytest.mark.parametrize(
    ("name", "days"), [("April_2020.html.xz", 24), ("2017_May_5.wikitext", 1), ("2015-09.jsonl", 30)]
)
def test_other_real_forms(real_data, name, days):
    items = read_portal(real_data / "portal" / name)
    assert len({item.day for item in items}) == days
    assert sum(bool(item.pages + item.topics) for item in items) > 0.95 * len(items)
