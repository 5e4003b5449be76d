"""Mutual links and simultaneous bursts with no event behind them, as in Table 3 of Tran et al."""

from collections.abc import Callable, Sequence
from functools import partial

from wikiquake.evaluation.simulation.background import labelled_topics
from wikiquake.evaluation.simulation.script import Script, ScriptedText
from wikiquake.evaluation.simulation.taxonomy import KINDS
from wikiquake.evaluation.simulation.world import DAY, HOUR

_EDITS_FOR_A_LARGE_FAMILY = 100_000
_LARGE_FAMILY = (300, 500)
_BUSY_EDITS_A_DAY = 8
_QUIET_EDITS_A_DAY = 0.1
_WIKI_EDITS_A_DAY_AND_TRAP = 64

_Trap = Callable[[Script, list[int]], None]


def plant_traps(script: Script, count: int) -> None:
    """Plant each kind in turn. A label's `why` is the kind, then the trap's number."""
    for number in range(count):
        why, trap, sizes = _TRAPS[number % len(_TRAPS)]
        if trap is _navigation_by_bot and number < len(_TRAPS) and script.world.edits >= _EDITS_FOR_A_LARGE_FAMILY:
            sizes = _LARGE_FAMILY
        pages = labelled_topics(script.world, script.chance.randint(*sizes), f"{why} #{number + 1}")
        trap(script, pages.tolist())


def _others(pages: Sequence[int], page: int) -> list[int]:
    return [other for other in pages if other != page]


def _most_of(script: Script, items: Sequence[int]) -> list[int]:
    return script.chance.sample(items, script.chance.randint((len(items) + 1) // 2, len(items)))


def _everyday_edits(script: Script, a_day: float) -> list[int]:
    """Their moments. In a wiki with few edits for its length, a page has fewer than `a_day`."""
    world = script.world
    days = min(world.seconds / DAY, world.edits / len(script.themes) / _WIKI_EDITS_A_DAY_AND_TRAP)
    return [script.moment() for _ in range(world.rng.poisson(a_day * days))]


def _edit_quietly(script: Script, page: int, sparing: tuple[float, float] = (0, 0)) -> None:
    for second in _everyday_edits(script, _QUIET_EDITS_A_DAY):
        if not sparing[0] - 1 <= second <= sparing[1]:
            script.edit(second, page, script.visitor())


def _one_author(script: Script, pages: list[int]) -> None:
    """Someone writes a few related articles over some days, and patrollers pass by."""
    chance, author, subject = script.chance, script.regular(), script.subject(8, 30)
    second = script.start(2 * DAY)
    script.world.created += pages
    for page in pages:
        for save in range(chance.randint(2, 6)):
            related = _most_of(script, _others(pages, page)) if save < 2 else []
            text = ScriptedText(related + chance.sample(subject.links, 3), _most_of(script, subject.words))
            script.edit(second := second + script.gap(400), page, author, text=text if save < 3 else None)
        for _ in range(chance.randint(0, 2)):
            script.edit(second + script.gap(2 * HOUR), page, script.patroller(), "patrol")
        second += script.gap(3 * HOUR)


def _quiet_pair(script: Script, pages: list[int]) -> None:
    """A reader notices that a link is missing, and days later another notices the same on the other page."""
    second = script.start(3 * DAY)
    for page in pages:
        script.edit(second, page, script.visitor(), text=ScriptedText(_others(pages, page)))
        second += script.chance.uniform(0, min(5 * DAY, script.world.seconds - second))
        _edit_quietly(script, page)


def _busy_pair(script: Script, pages: list[int]) -> None:
    """Many editors rework both pages every day, and with them the sentences about each other."""
    keepers = [script.regular() for _ in range(5)]
    for page in pages:
        script.bases[page] = ScriptedText(_others(pages, page))
        for number, second in enumerate(_everyday_edits(script, _BUSY_EDITS_A_DAY)):
            editor = script.chance.choice(keepers) if script.chance.random() < 0.5 else script.visitor()
            touches = number == 0 or script.chance.random() < 0.15
            script.edit(second, page, editor, text=script.bases[page] if touches else None)


def _damage(script: Script, pages: list[int], style: str, texts: Sequence[ScriptedText], *, overnight: bool) -> None:
    """One vandal goes through the pages, and each edit is undone."""
    vandal, patroller, second = script.address(), script.patroller(), script.start(DAY)
    midnight = second + DAY - (script.world.start.timestamp() + second) % DAY
    overnight &= midnight < script.world.seconds
    # Either just before midnight, or long enough before it to be undone the same day.
    second = max(0, midnight - HOUR if overnight else min(second, midnight - 3 * HOUR))
    for page, text in zip(pages, texts, strict=True):
        second += script.chance.uniform(20, 300)
        undone = (max(second, midnight) if overnight else second) + min(script.gap(600), 2 * HOUR)
        script.edit(second, page, vandal, style, text)
        script.edit(undone, page, script.chance.choice([patroller, script.patroller()]), "revert")
        _edit_quietly(script, page, sparing=(min(second, script.world.seconds), undone))


def _blanking(script: Script, pages: list[int], *, overnight: bool) -> None:
    shared = script.subject(10, 40)
    for page in pages:
        own = script.subject(15, 120)
        script.bases[page] = ScriptedText(
            [*_others(pages, page), *shared.links, *own.links], [*shared.words, *own.words]
        )
    _damage(script, pages, "blanking", [ScriptedText()] * len(pages), overnight=overnight)


def _link_spam(script: Script, pages: list[int]) -> None:
    pitch = script.subject(0, 12).words
    texts = [ScriptedText(_others(pages, page), pitch) for page in pages]
    _damage(script, pages, "vandalism", texts, overnight=script.chance.random() < 0.3)


def _navigation(script: Script, pages: list[int], editor: int, style: str) -> None:
    """The list has the whole family, or only a page's neighbours, as with seasons or the stations of a line."""
    second, heading = script.start(DAY), script.subject(0, 3).words
    reach = len(pages) if len(pages) >= _LARGE_FAMILY[0] else script.chance.choice([1, 2, len(pages), len(pages)])
    for place, page in enumerate(pages):
        listed = _others(pages[max(place - reach, 0) : place + reach + 1], page)
        script.edit(second := second + script.gap(25), page, editor, style, ScriptedText(listed, heading))
        _edit_quietly(script, page)


def _navigation_by_bot(script: Script, pages: list[int]) -> None:
    _navigation(script, pages, script.bot(), "bot")


def _navigation_by_editor(script: Script, pages: list[int]) -> None:
    _navigation(script, pages, script.regular(), "sweep")


def _edit_wars(script: Script, pages: list[int]) -> None:
    """The same passage is pushed into unrelated pages, and fought over on each."""
    start, passage, pusher = script.start(DAY), script.subject(4, 15), script.visitor()
    for page in pages:
        second, sides = start + script.gap(HOUR), ([pusher, script.address()], [script.regular(), script.patroller()])
        script.edit(second, page, pusher, text=passage)
        for step in range(1, script.chance.randint(6, 15)):
            script.edit(second := second + script.gap(900), page, script.chance.choice(sides[step % 2]), "revert")


def _expand(script: Script, page: int, start: float, texts: Sequence[ScriptedText]) -> None:
    """One editor saves again and again, now and then with a helper."""
    second, editors = start + script.gap(HOUR), [script.regular()] * 5 + [script.visitor(), script.regular()]
    for text in texts:
        script.edit(second := second + script.gap(700), page, script.chance.choice(editors), text=text)
    _edit_quietly(script, page)


def _expansion_drive(script: Script, pages: list[int]) -> None:
    """Unrelated pages are filled in from one model article. Some get nothing of their own."""
    start = script.start(DAY)
    model = [script.subject(1, 8) for _ in range(script.chance.randint(6, 12))]
    for page in pages:
        _expand(script, page, start, model + [ScriptedText()] * script.chance.choice([0, 0, 2, 4]))


def _same_type(script: Script, pages: list[int]) -> None:
    """Like national teams: each page lists its own people, all of one type, and overviews list the pages."""
    chance, world, start = script.chance, script.world, script.start(DAY)
    kind, members = chance.randrange(KINDS), range(chance.randrange(min(KINDS, world.pages)), world.pages, KINDS)
    for page in pages:
        script.kinds[page] = kind
        saves = range(chance.randint(6, 12))
        _expand(
            script, page, start, [ScriptedText(chance.choices(members, k=2), script.subject(0, 5).words) for _ in saves]
        )
    for overview in world.topics(chance.randint(1, 3)).tolist():
        script.edit(start + script.gap(2 * HOUR), overview, script.regular(), text=ScriptedText(pages))


# The kind, what happens, and the fewest and most pages.
_TRAPS: tuple[tuple[str, _Trap, tuple[int, int]], ...] = (
    ("One author's related articles", _one_author, (2, 5)),
    ("Mutual links in quiet editing", _quiet_pair, (2, 2)),
    ("Busy pages with old links", _busy_pair, (2, 2)),
    ("Blanked and restored", partial(_blanking, overnight=False), (2, 4)),
    ("Navigation list by a bot", _navigation_by_bot, (5, 30)),
    ("Edit wars over one passage", _edit_wars, (2, 4)),
    ("Blanked and restored overnight", partial(_blanking, overnight=True), (2, 4)),
    ("Expansion drive", _expansion_drive, (2, 5)),
    ("Link spam", _link_spam, (2, 6)),
    ("Navigation list by one editor", _navigation_by_editor, (5, 30)),
    ("Bursts of one type", _same_type, (2, 4)),
)
