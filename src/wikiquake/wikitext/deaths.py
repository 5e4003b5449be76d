"""What shows that a page's own subject has just died, and who has been added to a list of deaths."""

import re
from collections.abc import Iterator
from datetime import date

from wikiquake.titles import TitleRules
from wikiquake.wikitext.cues import phrase_regex, regex
from wikiquake.wikitext.dates import Calendar, Mention, fresh_days
from wikiquake.wikitext.evidence import Field, has_template, infobox_fields, told_dates, without_citations
from wikiquake.wikitext.kinds import kind_of

# A shorter span between two dates is more likely a war's or a government's.
_AGES = range(18, 123)
# The name in bold, then brackets, which may hold one more level.
_BRACKETS = re.compile(r"'''[^\n(（]{0,120}+[(（]((?:[^()（）\n]|[(（][^()（）\n]{0,80}+[)）]){1,600}+)[)）]")
_AFTER_NAME = re.compile(r"'''[^'\n]{1,120}+'''(.{1,600})")
_BOLD = re.compile(r"'''(.{1,120}?)'''")
_ENDS_A_SPAN = re.compile(r"[–—†~～]|[ \]}\d日]-|dash|snd")
_LINK = re.compile(r"\[\[([^\[\]|\n]{1,255}+)")
_HEADING = re.compile(r"(?:=++|;) *+(.{1,40}?)[ =]*+$")
# The place of birth and a name or two may stand between the two dates.
_FIELDS_AFTER_BIRTH = 4
# Room for "he", a time of day or an illness, but not for a clause about someone else.
_MAX_CHARACTERS_BEFORE_DIED = 25


class Obituary:
    """Reads one page on one day. `page` is as much of it as is known."""

    def __init__(self, title: str, page: str, calendar: Calendar, today: date) -> None:
        self._name, self._page, self._calendar, self._today = title.partition(" (")[0], page, calendar, today

    def marks(self, lead: str) -> dict[str, date | None]:
        """The places in the lead and its boxes that give the death, each with its date."""
        text = without_citations(lead)
        brackets = found[1] if (found := _BRACKETS.search(text)) else ""
        dates = self._calendar.find(brackets)
        marks: dict[str, date | None] = {}
        if self._may_be_a_person() and (died := self._life_span(brackets, dates) or self._worded_life_span(text)):
            marks["life span"] = died
        if died := self._in_infobox(infobox_fields(text), dates[0] if dates else None):
            marks["infobox"] = died
        if has_template(text, "death_template"):
            marks["template"] = None
        return marks

    def is_recategorised(self, before: str, after: str) -> bool:
        """This year's category alone is also given to those who died months ago."""
        years = {day.year for day in fresh_days(self._today)}

        def status(text: str) -> tuple[bool, bool]:
            names = [link.partition(":")[2].strip() for link in _LINK.findall(text) if ":" in link]
            dead = (name for name in names if regex("death_category").search(name))
            living = any(phrase_regex("living_category").fullmatch(name) for name in names)
            return living, any(years.intersection(self._calendar.years(name)) for name in dead)

        if (
            not any(str(year) in after for year in years)
            or status(before) != (True, False)
            or status(after) != (False, True)
        ):
            return False
        # Someone may only now have learnt of it.
        fields = infobox_fields(without_citations(self._page))
        given = " ".join(field.value for field in fields if regex("death_field").search(field.name))
        brackets = found[1] if (found := _BRACKETS.search(self._page)) else ""
        dates = (each for each in self._calendar.find(f"{given} ; {brackets}") if each.year in years)
        return all(each.within(self._today) for each in dates)

    def is_told_by(self, sentence: str) -> bool:
        """Whether a sentence says that the subject died, and not a relative or a crowd."""
        if not (verb := phrase_regex("died").search(sentence)) or not self._may_be_a_person():
            return False
        before = sentence[: verb.start()]
        for mention in reversed(self._calendar.find(before)):
            before = before[: mention.start] + before[mention.end :]
        names = set(re.findall(r"\w+", self._name))
        words = re.findall(r"\w+", before)
        others = [word for word in words if word not in names]
        if (
            phrase_regex("someone_else").search(" ".join([before, *sentence[verb.end() :].split()[:1]]))
            or self._is_anothers_surname(opening if (opening := sentence[: verb.start()].strip()).isalpha() else "")
            or len("".join(others)) > _MAX_CHARACTERS_BEFORE_DIED
            or any(word[0].isupper() or word.isdecimal() for word in words[1:] if word not in names)
        ):
            return False
        is_named = bool(words) and words[-1] in names and len(names) > 1
        return is_named or bool(phrase_regex("pronoun").search(before)) or self._is_a_biography()

    def _may_be_a_person(self) -> bool:
        name = self._name
        return not (self._calendar.years(name) or regex("list").search(name) or regex("event_title").search(name))

    def _is_a_biography(self) -> bool:
        return bool(regex("birth").search(self._page))

    def _life_span(self, brackets: str, dates: list[Mention]) -> date | None:
        if not dates or not dates[-1].year or not (died := dates[-1].within(self._today)):
            return None
        before = brackets[: dates[-1].start]
        if not (_ENDS_A_SPAN.search(before) or phrase_regex("died").search(before)):
            return None
        years = self._calendar.years(before)
        if self._is_a_biography():
            return died if years and years[0] < died.year else None
        is_a_life = len(dates) > 1 and years and died.year - years[0] in _AGES
        return died if is_a_life and kind_of(self._name) is None else None

    def _worded_life_span(self, lead: str) -> date | None:
        """Some languages use no brackets: "born on one day and died on another"."""
        line = found[1] if (found := _AFTER_NAME.search(lead)) else ""
        born, last, *_ = *self._calendar.find(line), None, None
        if not (born and born.year and last and last.year) or last.year - born.year not in _AGES:
            return None
        between = line[born.end : last.start]
        is_own = ". " not in between and not phrase_regex("someone_else").search(between)
        return last.within(self._today) if is_own and phrase_regex("died").search(between) else None

    def _is_anothers_surname(self, word: str) -> bool:
        """A sentence's first word has a capital anyway, so the rest of the page must tell."""
        if not word.istitle() or word in self._name or any(word in name for name in _BOLD.findall(self._page)):
            return False
        forenames = re.findall(rf"\b(\w)\w++ {word}\b", self._page)
        return any(map(str.isupper, forenames)) and not phrase_regex("pronoun").search(word)

    def _in_infobox(self, fields: list[Field], born: Mention | None) -> date | None:
        # Some infoboxes have one field for the day and another for the year.
        values = [" ".join(field.value for field in fields if regex("death_field").search(field.name))]
        # In any language, the field is named like that of the lead's date of birth, and follows it.
        if born and born.year and self._today.year - born.year in _AGES and self._may_be_a_person():
            for at, field in enumerate(fields):
                if any(each[2:] == born[2:] for each in self._calendar.find(field.value)):
                    following = fields[at + 1 : at + 1 + _FIELDS_AFTER_BIRTH]
                    values += [other.value for other in following if _are_alike(field.name, other.name)]
                    break
        dates = (each for value in values for each in told_dates(value, self._calendar) if each.year)
        return next((died for each in dates if (died := each.within(self._today))), None)


def _are_alike(name: str, other: str) -> bool:
    ours, theirs, shared = name.encode(), other.encode(), len("date")
    return ours[:shared] == theirs[:shared] or ours[-shared:] == theirs[-shared:]


def newly_listed(
    title: str, before: str, after: str, rules: TitleRules, calendar: Calendar, today: date
) -> Iterator[tuple[str, date, str]]:
    """Each new name under a fresh day of a list of deaths, with that day and its line."""
    if {day.year for day in fresh_days(today)}.isdisjoint(calendar.years(title) or [today.year]):
        return
    old_lines, old_links = set(before.split("\n")), set(_LINK.findall(before))
    month = next((each.month for each in calendar.find(f"1 {title.rsplit(' in ', 1)[-1]}")), None)
    above: list[Mention] | None = None
    for line in after.split("\n"):
        heading = _HEADING.match(line)
        if heading and heading[1].isdecimal():
            days = [day for day in fresh_days(today) if day.day == int(heading[1]) and month in (None, day.month)]
            above = [Mention(0, 0, day.year, day.month, day.day) for day in days]
        elif heading:
            above = calendar.find(heading[1])
            month = next((each.month for each in above or calendar.find(f"1 {heading[1]}")), month)
        elif line.startswith(("*", "|")):
            is_new = line not in old_lines
            # A day's first entry may carry the date for those below it.
            own = [each for each in calendar.find(line[:40]) if not re.search(r"[^\W\d]", line[: each.start])]
            above = own or above
            if not is_new:
                continue
            # Without the headings, only the source's date tells the day.
            dates = list(told_dates(line, calendar)) if above is None else above
            died = next((named for each in dates if (named := each.within(today))), None)
            link = next((link for link in _LINK.findall(without_citations(line)) if not calendar.find(link)), None)
            if died and link and link not in old_links and (name := rules.article(link)):
                yield name, died, line
