from datetime import date
from xml.sax.saxutils import escape

import pytest

from wikiquake.model.claims import DEATH_KEY
from wikiquake.wikitext.claims import MAX_CLAIMS, ClaimReader
from wikiquake.wikitext.hunks import cut_out, find_hunks

DAY = date(2031, 3, 14)
TOWN = "'''Vell''' is a harbour town in [[Norland]].\n\n== History ==\nIt was founded by herring fishers.\n\n"
PERSON = """{{Infobox person
| birth_date = {{birth date|1950|5|2}}
| death_date =
}}
'''Ada Quill''' (born 2 May 1950) is a [[Norland|Norlandic]] poet.

== Life ==
She grew up in the harbour town of Vell.

[[Category:Living people]]
"""
FLOOD = "On 13 March 2031 a flood in the [[old town]] killed 12 people and closed the harbour."
CITED = "<ref>{{cite news|url=https://a.example/x|date=14 March 2031}}</ref>"


def said(before, after, title="Vell", wiki="enwiki"):
    """Also checks that the quick test lets through whatever is claimed or withdrawn."""
    reader = ClaimReader(wiki)
    found = reader.read(title, before, after, DAY)
    if found.claims or found.withdrawn:
        for spell in (str, escape):
            old, new = spell(before or "").encode(), spell(after).encode()
            assert reader.may_claim(*cut_out(old, new, find_hunks(old, new)), DAY)
    return found


def added(text, page=TOWN, **options):
    return said(page, page + text, **options).claims


@pytest.mark.parametrize(
    ("wiki", "written"),
    [
        ("en", "March 13th, 2031"),
        ("en", "[[13 March]] [[2031]]"),
        ("en", "{{start date|2031|3|13}}"),
        ("en", "13&nbsp;Mar 2031"),
        ("de", "13. März 2031"),
        ("de", "13.03.2031"),
        ("fr", "{{date|13|mars|2031}}"),
        ("es", "13 de marzo de 2031"),
        ("ca", "13 de març del 2031"),
        ("fi", "13. maaliskuuta 2031"),
        ("pl", "13 marca 2031"),
        ("uk", "13 березня 2031"),
        ("el", "13 Μαρτίου 2031"),
        ("hu", "2031. március 13-án"),
        ("lt", "2031 m. kovo 13 d"),
        ("lv", "2031. gada 13. martā"),
        ("eu", "2031ko martxoaren 13an"),
        ("tr", "13 Mart 2031'de"),
        ("he", "13 במרץ 2031"),
        ("ar", "١٣ مارس ٢٠٣١"),
        ("fa", "۱۳ مارس ۲۰۳۱"),
        ("hi", "१३ मार्च २०३१"),
        ("bn", "১৩ মার্চ ২০৩১"),
        ("th", "13 มีนาคม พ.ศ. 2574"),
        ("vi", "13 tháng 3 năm 2031"),
        ("ja", "[[2031年]]（令和13年）[[3月13日]]"),
        ("zh", "2031年3月13日"),
        ("ko", "2031년 3월 13일"),
    ],
)
def test_a_fresh_date_is_read_in_any_language_and_an_old_one_is_not(wiki, written):
    [claim] = added(f"Lorem ipsum {written} dolor sit amet.", wiki=f"{wiki}wiki")
    assert (claim.basis, claim.date) == ("date", date(2031, 3, 13))
    later = ClaimReader(f"{wiki}wiki").read("Vell", TOWN, f"{TOWN}Lorem {written} dolor sit.", date(2032, 3, 14))
    assert later.claims == []


@pytest.mark.parametrize(
    "text",
    [
        "It has a pier and a light.<ref>{{cite web|url=https://a.example|access-date=14 March 2031}}</ref>",
        "It has a pier and a light.<ref>{{cite web\n|url=https://a.example\n|hämtdatum=2031-03-14\n}}</ref>",
        "It has a pier and a light.<ref>[https://a.example Pier]. Retrieved 14 March 2031.</ref>",
        "It has a pier and a light.<ref>https://web.archive.org/web/20310314/https://a.example</ref>",
        "It has a pier and a light.{{citation needed|date=14 March 2031}}",
        "This page needs a picture. [[User:A|A]] 12:30, 14 March 2031 (UTC)",
        "* A history of the harbour, by B. Lind, 13 March 2031, with maps.",
        "As of 14 March 2031 it has two piers.",
        "The new pier opens on 17 March 2031.",
        "The new pier will open on 14 March 2031.",
        "The old pier opened on 1 March 2031.",
        "The fair is held on 13 March each year.",
        "In 1850 a war began. On 13 March a fire killed 12 people.",
        f"<!-- {FLOOD}\n\n{FLOOD} -->",
    ],
)
def test_upkeep_plans_and_history_claim_nothing(text):
    assert added(text) == []


def test_a_date_that_was_a_plan_is_no_news():
    plan = f"{TOWN}The new pier will open on 14 March 2031."
    assert said(plan, plan.replace("will open", "opened")).claims == []


def test_a_day_without_a_year_counts_where_the_page_is_about_now():
    [claim] = added("On 13 March the harbour was closed.", title="2031 Vell flood")
    assert claim.date == date(2031, 3, 13)
    assert added("On 13 March the harbour was closed.", title="2011 Vell flood") == []


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("a gunman opened fire in the market", "attack"),
        ("a fire killed 12 people", "disaster"),
        ("the mayor resigned", "office"),
        ("she joined the Vell Hurricane", None),
        ("she came under fire for the remark", None),
        ("she crashed out of the tournament", "sport"),
        ("she was appointed head coach", "sport"),
    ],
)
def test_kinds(sentence, kind):
    assert [claim.kind for claim in added(f"On 13 March 2031 {sentence}.")] == [kind]


def test_a_sentence_about_the_past_only_has_a_fresh_source():
    [claim] = added(f"In 1850 an earthquake killed 12 people.{CITED}")
    assert (claim.basis, claim.kind, claim.date, claim.sources) == ("source", None, DAY, ("https://a.example/x",))
    [claim] = added("The harbour was closed to ships.<ref>https://a.example/2031/03/13/port</ref>")
    assert (claim.basis, claim.sentence) == ("source", "The harbour was closed to ships.")


def test_a_newer_toll_replaces_the_older_and_removal_withdraws_it():
    page = TOWN.replace("is a harbour town", "was flooded on 12 March 2031")
    [first] = added(FLOOD, page)
    newer = page + FLOOD.replace("12 people", "35 people")
    [second], withdrawn = said(page + FLOOD, newer)
    assert (second.replaces, second.kind, withdrawn) == (first.key, "disaster", [])
    assert "35 people" in second.sentence
    assert said(newer, page) == ([], [second.key])
    assert said(newer, newer.replace("[[old town]]", "old town")) == ([], [])


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        ("death_date =", "death_date = {{death date and age|2031|3|13|1950|5|2}}", None),
        ("(born 2 May 1950) is", "(2 May 1950 – 13 March 2031) was", "Ada Quill (2 May 1950 – 13 March 2031) was a"),
        ("of Vell.", "of Vell. Quill died at home on 13 March 2031.", "Quill died at home on 13 March 2031."),
        ("Living people", "2031 deaths", None),
    ],
)
def test_a_death_is_claimed_and_withdrawn(old, new, sentence):
    dead = PERSON.replace(old, new)
    [claim] = said(PERSON, dead, "Ada Quill").claims
    assert (claim.key, claim.basis, claim.kind) == (DEATH_KEY, "death", "death")
    assert claim.sentence.startswith(sentence) if sentence else claim.sentence is None
    assert said(dead, PERSON, "Ada Quill") == ([], [DEATH_KEY])
    assert said(dead, dead.replace("poet", "writer"), "Ada Quill").withdrawn == []


@pytest.mark.parametrize(
    "after",
    [
        PERSON + "\nHer husband died on 13 March 2031.",
        PERSON + "\nOn 13 March 2031, Bo Lind died and she took over.",
        PERSON + "[[Category:2031 deaths]]",
        PERSON.replace("Living people", "2031 deaths").replace("death_date =", "death_date = 2 January 2031"),
    ],
)
def test_other_deaths_and_old_ones_are_not_the_subjects(after):
    assert "death" not in [claim.kind for claim in said(PERSON, after, "Ada Quill").claims]


def test_a_death_needs_no_cue_file():
    page = "{{Henkilö\n| syntymäaika = 2. toukokuuta 1950\n| kuolinaika =\n}}\n'''Ada Quill''' (2. toukokuuta 1950) on."
    for old, new in (("kuolinaika =", "kuolinaika = 13. maaliskuuta 2031"), ("1950)", "1950 – 13. maaliskuuta 2031)")):
        assert [claim.basis for claim in said(page, page.replace(old, new), "Ada Quill", "fiwiki").claims] == ["death"]


def test_a_name_counts_under_a_fresh_day_of_a_list_of_deaths():
    page = "== March ==\n===13===\n*[[Bo Lind]], 70, Norlandic judge.\n\n===2===\n*[[Cy Orr]], 91, Norlandic cook.\n"
    entry = "*[[Ada Quill]], 80, Norlandic [[poet]].<ref>[https://a.example/q Quill]</ref>\n"
    [claim] = said(page, page.replace("*[[Bo", f"{entry}*[[Bo"), "Deaths in 2031").claims
    assert (claim.basis, claim.subject, claim.date) == ("list", "Ada Quill", date(2031, 3, 13))
    assert said(page, page + entry, "Deaths in 2031").claims == []
    assert said(page, page.replace("*[[Bo", f"{entry}*[[Bo"), "Deaths in March 2011").claims == []


def test_a_new_page_and_a_current_event_template():
    page = "{{Infobox event\n| date = 13 March 2031\n}}\nThe '''Vell flood''' covered the old town."
    [claim] = said(None, page, "2031 Vell flood").claims
    assert (claim.basis, claim.kind, claim.sentence) == ("new_page", "disaster", "The Vell flood covered the old town.")
    assert said(None, page.replace("2031", "1931"), "1931 Vell flood").claims == []
    assert [claim.basis for claim in said(TOWN, "{{Current|date=March 2031}}\n" + TOWN).claims] == ["template"]


def test_changed_lines_alone_are_read():
    reader = ClaimReader("enwiki")
    [claim] = reader.read_lines("Ada Quill", "| death_date =", "| death_date = 13 March 2031", DAY, new=False).claims
    assert claim.key == DEATH_KEY


@pytest.mark.parametrize(
    "unit", ["{{a|", "<ref>", "|a=", "'''(", "1 March ", "13 March 2031 ", "<!--", "[[:", "\n=", "killed 1 ", "1. "]
)
def test_hostile_text_ends(unit):
    """Quadratic work on any of these would take minutes."""
    assert added(f"{FLOOD}\n\n{unit * 10_000}")[0].kind == "disaster"


def test_an_edit_makes_few_claims():
    before, after = (" ".join(f"On 13 March 2031 team {n} had {n + won} points." for n in range(500)) for won in (1, 2))
    assert len(said(before, after).claims) == MAX_CLAIMS


def test_a_life_span_without_brackets_is_a_death():
    page = "'''Ada Quill''', née le {{date|2 mai 1950}} à [[Vell]]%s, est une poétesse."
    [claim] = said(page % "", page % " et morte le {{date|13 mars 2031}}", "Ada Quill", "frwiki").claims
    assert (claim.key, claim.date) == (DEATH_KEY, date(2031, 3, 13))


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("Her death was announced on 13 March 2031.", "death"),
        ("Quill died on 13 March 2031.", "death"),
        ("She married Bo Reed. Reed died on 13 March 2031.", None),
        ("On 13 March 2031 she marked the anniversary of the earthquake that killed 1,200 people.", None),
        ("On 13 March 2031, the anniversary of the flood, a gunman killed 12 people.", "attack"),
        ("On 13 March 2031 her side collapsed in the second innings.", "sport"),
        ("As of 13 March 2031, with nearly all of the districts counted, she has won the election.", "election"),
    ],
)
def test_the_kind_is_that_of_what_has_just_happened(sentence, kind):
    page = PERSON.replace("town of Vell.", f"town of Vell. {sentence}")
    assert [claim.kind for claim in said(PERSON, page, "Ada Quill").claims] == [kind]


def test_a_plan_that_has_happened_is_claimed():
    page = TOWN + "The election of the harbour master %s place on 13 March 2031."
    [claim] = ClaimReader("enwiki").read("Vell", page % "will take", page % "took", DAY).claims
    assert (claim.kind, claim.date) == ("election", date(2031, 3, 13))


def test_pasted_search_results_claim_nothing():
    assert added("All about the town www.vell.example/ - 7k - 13 Mar 2031 - Cached - Similar pages") == []


def test_a_magnitude_is_worded():
    [claim] = added("On 13 March 2031 a {{M|w|link=y}} 6.8 earthquake struck.")
    assert claim.sentence == "On 13 March 2031 a Mw 6.8 earthquake struck."


def test_an_access_date_in_mla_style_is_no_fresh_source():
    assert added("It has two long piers.<ref>''Vell''. Atlas. 2031. 13 Mar. 2031 <https://a.example/x></ref>") == []
