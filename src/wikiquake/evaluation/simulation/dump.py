"""A simulated wiki as a MediaWiki history dump, in export schema 0.11."""

import hashlib
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, groupby
from operator import itemgetter
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import polars as pl

from wikiquake.evaluation.simulation.background import NAMESPACES
from wikiquake.evaluation.simulation.wiki import Simulation
from wikiquake.evaluation.simulation.wikitext import PageText

_NAMESPACES = dict(sorted((NAMESPACES | {4: "Project:", 6: "File:", 10: "Template:", 14: "Category:"}).items()))
_HEADER = """\
<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" \
xsi:schemaLocation="http://www.mediawiki.org/xml/export-0.11/ http://www.mediawiki.org/xml/export-0.11.xsd" \
version="0.11" xml:lang="en">
  <siteinfo>
    <sitename>Simulated wiki</sitename>
    <dbname>{wiki}</dbname>
    <base>https://simulated.invalid/wiki/Main_Page</base>
    <generator>wikiquake simulate</generator>
    <case>first-letter</case>
    <namespaces>
{namespaces}    </namespaces>
  </siteinfo>
"""
_SHA1_LENGTH = 31
# Revisions from before the period are one to three years older than it.
_AGES_IN_DAYS = (365, 3 * 365)
_FOUNDER = {"user": "Founder", "user_id": 1, "parent_id": 0, "minor": False, "comment": None}

_Row = dict[str, Any]


def dump_parts(simulation: Simulation) -> Iterator[str]:
    """The dump of a simulation of one wiki with links, a revision at a time."""
    chance = random.Random(0)
    edits = simulation.edits
    start: datetime = edits["timestamp"][0]
    namespaces = (
        f'      <namespace key="{key}" case="first-letter">{prefix.removesuffix(":")}</namespace>\n'
        for key, prefix in _NAMESPACES.items()
    )
    yield _HEADER.format(wiki=escape(edits["wiki"][0]), namespaces="".join(namespaces))

    def founding(page_id: int) -> _Row:
        return _FOUNDER | {"rev_id": page_id, "timestamp": start - timedelta(days=chance.uniform(*_AGES_IN_DAYS))}

    page_id = 0
    for page_id, rows in groupby(_rows(simulation), itemgetter("page_id")):
        first = next(rows)
        text = PageText(chance, first["opening"] or "")
        yield _page_start(first["title"], first["namespace"], page_id)
        if not first["new"]:
            yield _revision(founding(page_id), text.begin(first["sha1_base"], first["links_base"], first["words_base"]))
        for row in chain([first], rows):
            text.opening = row["added"] or text.opening
            yield _revision(row, text.edit(row["sha1"], row["links_touched"], row["words"]))
        yield "  </page>\n"
    for redirect_id, (_, title, target) in enumerate(simulation.redirects.iter_rows(), page_id + 1):
        yield _page_start(title, 0, redirect_id) + f"    <redirect title={quoteattr(target)} />\n"
        yield _revision(founding(redirect_id), f"#REDIRECT [[{target}]]") + "  </page>\n"
    yield "</mediawiki>\n"


def _rows(simulation: Simulation) -> Iterator[_Row]:
    """The edits by page, each with its page's base and first opening."""
    is_address = pl.col("user").str.contains("[.:]")
    edits = simulation.edits.with_columns(user_id=pl.when(~is_address).then(pl.col("user").rank("dense") + 1))
    edits = edits.join(simulation.bases, on=["wiki", "page_id"], how="left", suffix="_base")
    edits = edits.join(simulation.texts, on="rev_id", how="left").sort("page_id", "rev_id")
    return edits.with_columns(opening=pl.col("removed").drop_nulls().first().over("page_id")).iter_rows(named=True)


def _page_start(title: str, namespace: int, page_id: int) -> str:
    return f"  <page>\n    <title>{escape(title)}</title>\n    <ns>{namespace}</ns>\n    <id>{page_id}</id>\n"


def _revision(row: _Row, text: str) -> str:
    content = text.encode()
    sha1 = np.base_repr(int(hashlib.sha1(content).hexdigest(), 16), 36).lower().zfill(_SHA1_LENGTH)
    user = escape(row["user"])
    who = f"<username>{user}</username>\n        <id>{row['user_id']}</id>" if row["user_id"] else f"<ip>{user}</ip>"
    body = f' xml:space="preserve">{escape(text)}</text>' if text else " />"
    elements = (
        f"<id>{row['rev_id']}</id>",
        row["parent_id"] and f"<parentid>{row['parent_id']}</parentid>",
        f"<timestamp>{row['timestamp']:%Y-%m-%dT%H:%M:%SZ}</timestamp>",
        f"<contributor>\n        {who}\n      </contributor>",
        row["minor"] and "<minor />",
        row["comment"] and f"<comment>{escape(row['comment'])}</comment>",
        f"<origin>{row['rev_id']}</origin>",
        "<model>wikitext</model>",
        "<format>text/x-wiki</format>",
        f'<text bytes="{len(content)}" sha1="{sha1}"{body}',
        f"<sha1>{sha1}</sha1>",
    )
    return "    <revision>\n      " + "\n      ".join(filter(None, elements)) + "\n    </revision>\n"
