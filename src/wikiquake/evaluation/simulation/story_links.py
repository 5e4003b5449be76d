"""How a story's pages come to link each other, and other pages to link them."""

from collections import defaultdict
from itertools import combinations
from math import isqrt

import polars as pl

from wikiquake.evaluation.simulation.script import Script, ScriptedText
from wikiquake.evaluation.simulation.styles import STYLE_NUMBERS
from wikiquake.evaluation.simulation.world import DAY, HOUR

_RETURNED_SHARE = 0.85
_TRIANGLES_PER_SATELLITE = 0.4
# Whoever links a page often goes straight on to link back.
_SAME_EDITOR_SHARE = 0.35
_REDIRECT_SHARE = 0.12
_MEDIAN_LAG, _LONGEST_LAG = 4 * HOUR, 3 * DAY


def link_stories(script: Script, crowds: pl.DataFrame) -> None:
    """Add the edits that tie together the stories whose crowds made the draft `crowds`."""
    stories: dict[tuple[str, str], list[int]] = defaultdict(list)
    for label in script.world.labels:
        if label.story and label.category:
            stories[label.story, label.category].append(label.topic)
    visits: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for topic, second, editor in crowds.filter(wiki=0).select("topic", "second", "editor").iter_rows():
        visits[topic].append((second, editor))
    for (_, style), pages in stories.items():
        script.themes.append((pages[0], len(pages), script.subject(links=12, words=40)))
        _link_story(
            script,
            pages,
            sorted(visit for page in pages for visit in visits[page]),
            style.replace("biography", "tribute"),
        )


def spare_planted_links(draft: pl.DataFrame) -> pl.DataFrame:
    """Keep a crowd's stray reverts off the scripted edits, so that every story keeps its mutual links."""
    line, style = pl.col("line"), pl.col("style")
    undoes_script = (
        line.is_null() & (style == STYLE_NUMBERS["revert"]) & line.shift().over("wiki", "topic").is_not_null()
    )
    routine = pl.lit(STYLE_NUMBERS["routine"], pl.UInt8)
    return draft.sort("second", maintain_order=True).with_columns(
        style=pl.when(undoes_script).then(routine).otherwise(style)
    )


def _link_story(script: Script, pages: list[int], visits: list[tuple[int, int]], style: str) -> None:
    chance, (lead, *satellites) = script.chance, pages
    began = visits[0][0]

    def link(second: float, page: int, editor: int, targets: list[int]) -> None:
        links = [_redirect_to(script, target) if chance.random() < _REDIRECT_SHARE else target for target in targets]
        script.edit(began + (second - began) % (script.world.seconds - began), page, editor, style, ScriptedText(links))

    def early_visit() -> tuple[float, int]:
        second, editor = visits[int(chance.random() ** 2 * len(visits))]
        return second + script.gap(300), editor

    pairs = list(combinations(satellites, 2))
    triangles = chance.sample(pairs, min(len(pairs), int(len(satellites) * _TRIANGLES_PER_SATELLITE + chance.random())))
    for number, pair in enumerate([(lead, satellite) for satellite in satellites] + triangles):
        source, target = chance.sample(pair, 2)
        second, editor = early_visit()
        link(second, source, editor, [target])
        if number > 0 and chance.random() > _RETURNED_SHARE:
            continue
        if chance.random() < _SAME_EDITOR_SHARE:
            link(second + script.gap(400), target, editor, [source])
        else:
            link(second + min(script.gap(_MEDIAN_LAG), _LONGEST_LAG), target, script.visitor(), [source])
    for bystander in script.world.topics(isqrt(len(visits)) // 2 + 1).tolist():
        second, editor = early_visit()
        mentioned = chance.sample(satellites, chance.randint(1, min(3, len(satellites))))
        link(second, bystander, chance.choice([editor, script.regular()]), [lead, *mentioned])


def _redirect_to(script: Script, topic: int) -> int:
    redirect = int(script.world.new_topics(1)[0])
    script.redirects[redirect] = topic
    return redirect
