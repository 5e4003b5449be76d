import pytest

from wikiquake.errors import InputError
from wikiquake.model.wiki_names import check_wikimedia_has
from wikiquake.model.wikis import database_name, is_encyclopedia, page_url


@pytest.mark.parametrize(
    "name", ["dewiki", "DEWIKI", "de", "de.wikipedia.org", "#de.wikipedia", "https://de.wikipedia.org/"]
)
def test_spellings_of_a_wiki(name):
    assert database_name(name) == "dewiki"


def test_someones_own_wiki_keeps_its_name_and_gets_no_wikimedia_address():
    assert (database_name("Intranet"), is_encyclopedia("Intranet"), page_url("Intranet", "A")) == (
        "Intranet",
        True,
        None,
    )


@pytest.mark.parametrize("wiki", ["wikidatawiki", "commonswiki", "enwiktionary", "abstractwiki", "loginwiki"])
def test_other_projects_are_no_encyclopedias(wiki):
    assert not is_encyclopedia(wiki)


def test_addresses_escape_what_would_end_the_path():
    assert page_url("zh_yuewiki", "Who? (é) #1") == "https://zh-yue.wikipedia.org/wiki/Who%3F_(%C3%A9)_%231"


@pytest.mark.parametrize("name", ["be-tarask", "be-x-old", "be-tarask.wikipedia.org", "be_x_oldwiki"])
def test_a_moved_wiki_keeps_its_database_and_gets_its_new_address(name):
    assert database_name(name) == "be_x_oldwiki"
    assert page_url(database_name(name), "A") == "https://be-tarask.wikipedia.org/wiki/A"


@pytest.mark.parametrize(
    "name", ["ja", "simple", "be-tarask", "zh-min-nan", "tokwiki", "wikidatawiki", "yuewiktionary", "qqq.wikipedia.org"]
)
def test_real_wikis_and_a_new_ones_address_are_accepted(name):
    assert check_wikimedia_has(name) is None


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        *((name, "did you mean jawiki?") for name in ("jp", "jpwiki", "jp.wikipedia.org")),
        ("pt-br", "did you mean ptwiki?"),
        ("yue", "did you mean zh_yuewiki?"),
        ("czwiktionary", "did you mean cswiktionary?"),
        ("enwki", "did you mean enwiki?"),
        ("commons", "did you mean commonswiki?"),
        ("qqq", "qqq.wikipedia.org"),
        ("intranet.example.org", "such as enwiki"),
    ],
)
def test_other_names_are_refused_with_advice(name, advice):
    with pytest.raises(InputError) as refusal:
        check_wikimedia_has(name)
    assert advice in str(refusal.value)
