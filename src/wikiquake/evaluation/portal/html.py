"""The portal's day and month pages, as MediaWiki renders them."""

from collections.abc import Iterator
from datetime import date
from urllib.parse import unquote

from lxml import etree, html

from wikiquake.errors import InputError
from wikiquake.evaluation.portal.items import Item, Line, articles, items_of

_WITH_CLASS = ".//*[contains(concat(' ', normalize-space(@class), ' '), concat(' ', $name, ' '))]"
_ARTICLE_PATHS = ("/wiki/", "/index.php?title=", "/index.php/", "./")


def read_html(text: str) -> list[Item]:
    root = etree.fromstring(text.encode(), html.HTMLParser(encoding="utf-8", remove_comments=True))
    if root is None or not (days := root.xpath(_WITH_CLASS, name="vevent")):
        raise InputError("this HTML has no day of the Current events portal. Save a day's or a month's page.")
    etree.strip_elements(root, "style", "script", with_tail=False)
    items: list[Item] = []
    for day in days:
        for content in day.xpath(_WITH_CLASS, name="description"):
            items += items_of(_date(day), list(_lines(content, 0)))
    return items


def _date(day: html.HtmlElement) -> date:
    try:
        return date.fromisoformat(day.xpath(_WITH_CLASS, name="dtstart")[0].text_content().strip())
    except (IndexError, ValueError) as error:
        raise InputError(f"the day at line {day.sourceline} has no date. Save the page again.") from error


def _lines(parent: html.HtmlElement, depth: int) -> Iterator[Line]:
    for element in list(parent):
        if element.tag == "li":
            inner = element.findall("ul")
            for bullets in inner:
                bullets.drop_tree()
            yield _bullet(element, depth + 1)
            for bullets in inner:
                yield from _lines(bullets, depth + 1)
        elif element.find(".//li") is not None:
            yield from _lines(element, depth)
        elif not depth and element.text_content().strip():
            yield Line(0, element.text_content())


def _bullet(element: html.HtmlElement, depth: int) -> Line:
    targets, cited = [], False
    for link in element.findall(".//a"):
        if "external" in link.classes:
            cited = True
            link.drop_tree()
        elif "extiw" not in link.classes:
            targets.append(_target(link.get("href", "")))
    return Line(depth, element.text_content(), articles(targets), cited)


def _target(address: str) -> str:
    path = next((address.partition(start)[2] for start in _ARTICLE_PATHS if start in address), "")
    return unquote(path.partition("&action=")[0].partition("?")[0])
