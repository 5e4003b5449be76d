"""What each kind of edit looks like: its comment, its size and its minor flag."""

import random
from dataclasses import dataclass

import polars as pl

from wikiquake.evaluation.simulation.names import WORDS

COMMENTS_PER_STYLE = 1024


@dataclass(frozen=True)
class Style:
    """Wordings are separated by "|". `silent`, `sectioned`, `minor` and `removes` are shares of the edits."""

    wordings: str
    sections: str = "History|Career|Early life|References|Reception|Geography|See also|External links|Personal life"
    silent: float = 0.2
    sectioned: float = 0.6
    minor: float = 0.16
    removes: float = 0.33
    median_bytes: int = 32


def _news(wordings: str, sections: str) -> Style:
    return Style(f"||updated|added source|ce|{wordings}", sections, sectioned=0.7, removes=0.2, median_bytes=60)


STYLES = {
    "routine": Style(
        "||||ce|typo|grammar|update|fixed link|added a reference|"
        "copy edit for clarity|linked [[{name}]]|expanded the lead a little|"
        "removed a claim that the cited source does not support|filled in bare references and archived two dead links|"
        "the spelling now follows the main article, [[{name}]], and the rest of this page|"
        "moved the paragraph on [[{name}]] up, trimmed the repetition and put the remaining material in order of date|"
        "rewrote this part from the sources already cited, since the old wording was hard to follow and said more than "
        "they do; see the discussion at [[Talk:{name}]] before changing it back"
    ),
    "sweep": Style(
        "clean up, typos fixed using [[Project:AutoWikiBrowser]]|Adding short description: settlement in {name}|"
        "removed [[Category:{name}]]; added [[Category:People from {name}]] using [[Project:HotCat]]|"
        "Disambiguating links to [[{name}]]|date formats by script",
        silent=0.05,
        sectioned=0,
        minor=0.6,
        median_bytes=14,
    ),
    "bot": Style(
        "Dating maintenance tags|Rescuing 1 source and tagging 0 as dead|Moving pages to [[Category:{name}]]",
        silent=0,
        sectioned=0,
        minor=0.45,
    ),
    "vandalism": Style("||fixed typo|true facts|lol", silent=0.55, sectioned=0.8, minor=0, removes=0.4),
    # An empty wording stands for MediaWiki's own undo summary, which names the undone edit.
    "revert": Style("||||||||unsourced|not an improvement|see the talk page", silent=0, sectioned=0, minor=0.4),
    "patrol": Style(
        "Added tags to the page using [[Project:Page Curation]]|Adding short description|stub sorting|"
        "added [[Category:{name}]] using [[Project:HotCat]]|tagged as needing more sources",
        silent=0.05,
        sectioned=0,
        minor=0.3,
        removes=0.1,
    ),
    "list": Style("|added [[{name}]]|order|ref", "1|2|3|4|5|6|7|Events", sectioned=0.9, median_bytes=120),
    "sport": _news("final score|match result|updated standings|goals", "Results|Final|Standings|Statistics"),
    "entertainment": _news("released today|reviews|premiere|chart", "Reception|Episodes|Release|Cast|Track listing"),
    "politics": _news("election results|resigned|new government|vote count", "Results|Reactions|Aftermath|Campaign"),
    "biography": _news("died today|date of death|past tense|obituary", "Death|Death|Legacy|Personal life"),
    "science": _news("launched|discovery announced|mission status", "Launch|Discovery|Mission|Observations"),
    "disaster": _news("death toll|casualties|evacuations|rescue", "Impact|Casualties|Response|Damage"),
    "other": _news("announced today|opened|statement", "Background|Reactions|Timeline"),
    "blanking": Style("Blanked the page", silent=0.3, sectioned=0, minor=0),
    "tribute": _news("tributes|past winners|last works", "Legacy|Works|Recipients"),
}
STYLE_NUMBERS = {name: number for number, name in enumerate(STYLES)}


def comment_pool(seed: int) -> pl.Series:
    """COMMENTS_PER_STYLE comments in each style, one style after another."""
    chance = random.Random(seed)
    comments = [_comment(style, chance) for style in STYLES.values() for _ in range(COMMENTS_PER_STYLE)]
    return pl.Series(comments, dtype=pl.String)


def _comment(style: Style, chance: random.Random) -> str | None:
    if chance.random() < style.silent:
        return None
    wording = chance.choice(style.wordings.split("|")).format(name=" ".join(chance.choices(WORDS, k=2)))
    if chance.random() < style.sectioned:
        return f"/* {chance.choice(style.sections.split('|'))} */ {wording}".rstrip()
    return wording or None
