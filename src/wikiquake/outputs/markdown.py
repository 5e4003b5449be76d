"""Events as a Markdown briefing, with every page and development linked."""

import re
from collections.abc import Iterable, Iterator

from wikiquake.model.detection import Detection
from wikiquake.model.events import Event
from wikiquake.outputs.untrusted import link_target, plain
from wikiquake.outputs.wording import SIMULATED, facts, heading, headline_claim, overview, period, when, wiki_tag

# Inline syntax and HTML, GitHub's tables, mathematics, mentions and bare links, and what starts a list or a rule.
_SYNTAX = re.compile(r"[\\`*_\[\]<>&#|~$@{}!]|:(?=//)|\.(?<=www\.)")
_BLOCK_START = re.compile(r"^(\d*)([-+.)])")


def render(detection: Detection) -> bytes:
    blocks = ["# Events", _phrases(overview(detection))]
    if detection.manifest.simulated:
        blocks.insert(1, f"**{SIMULATED}**")
    for rank, event in enumerate(detection, 1):
        blocks += _story(rank, event, detection)
    return ("\n\n".join(blocks) + "\n").encode()


def _story(rank: int, event: Event, detection: Detection) -> Iterator[str]:
    yield f"## {rank}. {markdown_text(heading(event))}"
    if claim := headline_claim(event):
        links = [markdown_link(source, source) for source in claim.sources]
        links += [markdown_link("the edit", claim.diff_url)] if claim.diff_url else []
        yield " · ".join([f"From {markdown_text(claim.title)}, unverified", *links])
    level = "**Breaking**" if event.level == "breaking" else event.level.capitalize()
    yield f"{level} · {_phrases([*facts(event), *period(event)])}"
    yield "| Page | Editors | Edits |\n|---|--:|--:|\n" + "\n".join(
        f"| {markdown_link(wiki_tag(page, detection) + page.title, page.url)} | {page.editors} | {page.edits} |"
        for page in event.pages
    )
    if event.developments:
        yield "Updates:"
        yield "\n".join(
            f"- {when(development.at, event)}: {markdown_link(development.summary, development.diff_url)}"
            + "".join(f" · {markdown_link(source, source)}" for source in development.sources)
            for development in event.developments
        )
    if event.evidence:
        yield "Why:"
        yield "\n".join("- " + _BLOCK_START.sub(r"\1\\\2", markdown_text(reason)) for reason in event.evidence)


def markdown_text(text: str) -> str:
    return _SYNTAX.sub(lambda match: "\\" + match[0], plain(text).strip())


def _phrases(phrases: Iterable[str]) -> str:
    return markdown_text(" · ".join(phrases))


def markdown_link(text: str, url: str | None) -> str:
    target = link_target(url)
    return f"[{markdown_text(text)}]({target})" if target else markdown_text(text)
