"""Write `wikitext/months.json` from CLDR and MediaWiki's messages. Needs Babel and a MediaWiki installation.

python scripts/make_months.py /usr/share/mediawiki
"""

import json
import re
import sys
from pathlib import Path

from babel import Locale, localedata

OUTPUT = Path(__file__).parent.parent / "src" / "wikiquake" / "wikitext" / "months.json"
MONTHS = "january february march april may_long june july august september october november december"
# Wikis whose code is not their language's.
CODES = {"als": "gsw", "no": "nb", "bh": "bho", "zh-yue": "yue", "zh-min-nan": "nan", "bat-smg": "sgs"}


def describe(code: str, languages: Path) -> dict[str, object]:
    names: list[set[str]] = [set() for _ in range(12)]
    short: list[set[str]] = [set() for _ in range(12)]
    path = languages / "messages" / f"Messages{code.capitalize().replace('-', '_')}.php"
    settings = path.read_text() if path.exists() else ""
    fallback = re.search(r"^\$fallback = '([^']+)'", settings, re.MULTILINE)
    variants = [other for other in (fallback[1].split(", ") if fallback else []) if other.startswith(f"{code}-")]
    for variant in (code, *variants):
        if (path := languages / "i18n" / f"{variant}.json").exists():
            messages = json.loads(path.read_text())
            for number, key in enumerate(MONTHS.split()):
                names[number] |= {messages.get(key, ""), messages.get(f"{key.removesuffix('_long')}-gen", "")}
                short[number].add(messages.get(key[:3], ""))
    layout = ""
    if localedata.exists(code):
        locale = Locale.parse(code)
        layout = re.sub("'[^']*'", "", locale.date_formats["long"].pattern)
        for context in ("format", "stand-alone"):
            for number in range(12):
                names[number].add(locale.months[context]["wide"][number + 1])
                short[number].add(locale.months[context]["abbreviated"][number + 1])
    # CLDR's default for a language without data also begins with the year.
    layout = "" if layout == "y MMMM d" else layout
    layout = layout or next(iter(re.findall(r"'(?:dmy|ymd) date' => '([^']+)'", settings)), "").replace("j", "d")
    zero = re.search(r"\$digitTransformTable = \[\s*'0' => '(.)'", settings)
    return {
        "names": _joined(names),
        "short": _joined(short),
        "year_first": layout.lower().startswith("y"),
        "dotted_day": "d." in layout,
        "zero": zero[1] if zero and zero[1].isdecimal() else "0",
    }


def _joined(months: list[set[str]]) -> list[str]:
    tidy = ({re.sub(r"^(de |d[’'])", "", name.lower()).strip(". ") for name in month} for month in months)
    return ["|".join(sorted(name for name in month if re.match(r"[^\W\d](?!\d)", name))) for month in tidy]


def main(mediawiki: Path) -> None:
    languages = mediawiki / "languages"
    codes = {path.stem for path in (languages / "i18n").glob("*.json")} - {"qqq"}
    codes |= {code for code in localedata.locale_identifiers() if "_" not in code}
    described = {code: describe(CODES.get(code, code), languages) for code in sorted(codes | set(CODES))}
    rows = (
        f'"{code}":{json.dumps(facts, ensure_ascii=False, separators=(",", ":"))}'
        for code, facts in described.items()
        if any(facts["names"]) or facts["year_first"]
    )
    OUTPUT.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
