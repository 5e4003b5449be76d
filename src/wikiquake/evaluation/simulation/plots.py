"""The kinds of story that are planted, the titles of their pages, and what their leads say."""

from typing import NamedTuple

from wikiquake.model.events import Category


class Plot(NamedTuple):
    """`titles` has the lead first. {place} and {hero} are the story's own; {name} is new on every page."""

    category: Category
    share: float
    new_lead: bool
    titles: str
    news: str = "routine"
    # The lead page's opening before the story, and then as each report words it.
    wordings: tuple[str, ...] = ()


_ALIVE = "'''{title}''' (born {born}) is a writer."
_DEAD = "'''{title}''' ({born} – {day}) was a writer."
OBITUARY = (_ALIVE, _DEAD + "\n\n{title} died at home on {day}, after a short illness.{source}")
HOAX = (_ALIVE, _DEAD, _ALIVE)
_FINAL = "The '''{title}''' is a football match."
_FIXTURE = (_FINAL, _FINAL + "\n\n{place} United won the match 2–1 on {day}.{source}")
_VOTE = "The '''{title}''' chooses the country's parliament."
_ELECTION = (_VOTE, _VOTE + "\n\nThe opposition won the election on {day}, with a majority of {toll} seats.{source}")
_EARTHQUAKE = ("", *["On {day}, an earthquake struck {place}, killing at least {toll} people.{source}"] * 4)
_CRASH = ("", *["'''{title}''' crashed on {day}, killing at least {toll} people.{source}"] * 4)


# The shares of the categories are near those among the captures' labelled stories.
PLOTS = (
    Plot(
        "sport",
        0.19,
        False,
        "{year} {place} Cup final|{year} {place} Cup|{place} United F.C.|{name} (footballer)",
        "routine",
        _FIXTURE,
    ),
    Plot("sport", 0.10, False, "{year} {place} Open|{hero}|{year} {place} Open – Singles|{name} (tennis)"),
    Plot("sport", 0.07, False, "{year} {place} Grand Prix|{place} Circuit|{hero}|{name} (racing driver)"),
    Plot("entertainment", 0.10, False, "Return to {place} (film)|{hero}|{place} (film series)|{name} (actor)"),
    Plot("entertainment", 0.08, False, "Songs of {place} (album)|{hero}|{hero} discography|{name} (singer)"),
    Plot("entertainment", 0.05, False, "{year} {place} Film Awards|{place} Film Academy|{hero}|{name} (director)"),
    Plot(
        "politics",
        0.13,
        False,
        "{year} {place} general election|{hero}|Parliament of {place}|{name} (politician)",
        "major",
        _ELECTION,
    ),
    Plot(
        "politics",
        0.08,
        True,
        "{year} {place} protests|{hero}|Government of {place}|{place}|{name} (politician)",
        "major",
    ),
    Plot("biography", 0.10, False, "{hero}|{hero} bibliography|{place} Prize|{name} (writer)", "sudden", OBITUARY),
    Plot(
        "disaster", 0.025, True, "{year} {place} earthquake|{place}|{place} Fault|{name} (town)", "sudden", _EARTHQUAKE
    ),
    Plot(
        "disaster",
        0.025,
        True,
        "{place} Airlines Flight 208|{place} Airlines|{place} Airport|{name} (aviator)",
        "sudden",
        _CRASH,
    ),
    Plot("science", 0.025, False, "{place} 2 (spacecraft)|{place} Space Centre|{hero}|{name} (astronaut)", "major"),
    Plot("other", 0.025, True, "Reopening of {place} Cathedral|{place} Cathedral|{hero}|{name} (architect)"),
)

STANDING_LISTS: dict[Category, str] = {
    "biography": "Deaths in {year}",
    "entertainment": "List of films of {year}",
    "sport": "{year} in sports",
    "politics": "List of elections in {year}",
    "disaster": "List of disasters in {year}",
    "science": "{year} in science",
    "other": "{year}",
}
