"""The words that a template puts in a sentence, as far as its call alone tells."""

import re
from collections.abc import Callable

GAP = "\x7f"
"""Stands for words that only the wiki could supply. Hidden text leaves the same mark."""

_FIXED = {"'": "’", "'s": "’s", "nbsp": " ", "ndash": "–", "mdash": "—", "snd": " – ", "spaced ndash": " – "}
_FIRST_ARGUMENT = ("nowrap", "nobr", "small", "em", "sic", "abbr", "ill", "interlanguage link", "nihongo", "仮リンク")
_LAST_ARGUMENT = ("lang", "langx", "transl", "transliteration")
_NUMBERS = ("convert", "cvt", "unité", "nombre", "nb", "num")
_RANGES = ("-", "–", "to", "and", "or", "by", "x")
_NOTE = re.compile(r"efn|refn$|rp$|cn$|fact$|citation needed|clarify|when$|who$|dubious|better source|anchor")
_CITATION = re.compile(r"cit[aeo]|sfn|harv")
# "Date" in several languages, as in {{death date|2001|2|3}} and {{date|3|février|2001}}.
_DATE = re.compile(r"\b(?:date|datum|data|fecha|дата)\b")
_NUMERIC_DATE = re.compile(r"(\d{4}) (\d\d?) (\d\d?)\b")
_YEAR = re.compile(r"\b\d{4}\b")
_MAX_DATE_CHARACTERS = 30


def template_text(call: str, cite: Callable[[str, str], str]) -> str:
    """`call` is what stands between the braces. `cite(body, name)` gives the mark of a citation."""
    name, *arguments = call.split("|")
    name = name.strip().lower().replace("_", " ")
    if name in _FIXED:
        return _FIXED[name]
    if name.startswith("formatnum:"):
        return name.partition(":")[2]
    if _NOTE.match(name):
        return ""
    if _CITATION.match(name) and ("=" in call or not name.startswith("cit")):
        return cite(call, "")
    values = [argument.strip() for argument in arguments if "=" not in argument and argument.strip()]
    if not values:
        return GAP
    if name == "r":
        return "".join(cite("", value) for value in values)
    # An earthquake's magnitude scale.
    if name == "m" and values[0].isalpha():
        return f"M{values[0]}"
    if name in _FIRST_ARGUMENT or name.startswith("lang-"):
        return values[0]
    if name in _LAST_ARGUMENT:
        return values[-1]
    if name in _NUMBERS:
        return " ".join(values[: 4 if values[1:2] and values[1] in _RANGES else 2])
    if name in ("as of", "asof"):
        return ("as of " if "lc=" in call else "As of ") + _date(values)
    return _date(values) if _DATE.search(name) else GAP


def _date(values: list[str]) -> str:
    text = " ".join(values[:3])
    if numeric := _NUMERIC_DATE.match(text):
        return f"{numeric[1]}-{numeric[2]:0>2}-{numeric[3]:0>2}"
    if _YEAR.search(values[0]):
        text = values[0]
    return text if _YEAR.search(text) and len(text) <= _MAX_DATE_CHARACTERS else GAP
