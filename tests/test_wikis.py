import pytest

from wikiquake.wikis import database_name, is_encyclopedia, page_url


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


@pytest.mark.parametrize("wiki", ["wikidatawiki", "commonswiki", "enwiktionary"])
def test_other_projects_are_no_encyclopedias(wiki):
    assert not is_encyclopedia(wiki)


def test_addresses_escape_what_would_end_the_path():
    assert page_url("zh_yuewiki", "Who? (é) #1") == "https://zh-yue.wikipedia.org/wiki/Who%3F_(%C3%A9)_%231"
