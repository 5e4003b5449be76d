from itertools import count

import pytest
from loopback_api import serving

from wikiquake.action_api import ActionApi, ApiError
from wikiquake.model.alerts import Quote
from wikiquake.sources.api.quotes import find_quote

PAGE = "'''Vell Dam''' is a dam on the river Sorn in Norland.\n\n== History ==\n"
NEWS = "The dam burst after a week of rain and flooded three villages."
CITED = NEWS.replace("dam", "[[dam]]") + "<ref>{{cite news|url=https://news.example/dam|title=Burst}}</ref>\n"
HOAX = "\nThe mayor blew it up to hide a theft of public money.<ref>https://hoax.example/</ref>\n"
_numbers = count()


class Article:
    def __init__(self, wiki):
        self.wiki, self.title = wiki, f"Quoted dam {next(_numbers)}"
        self.first = self.edit(PAGE)

    def edit(self, text):
        return self.wiki.edit(self.title, text)

    def quote(self, *revisions):
        with ActionApi(self.wiki.api_url) as api:
            self.requests, get = [], api.get
            api.get = lambda params: self.requests.append(params) or get(params)
            return find_quote(api, self.wiki.wiki, self.title, revisions, lambda rev_id: f"https://w.example/{rev_id}")


@pytest.fixture
def article(mediawiki):
    return Article(mediawiki)


def test_the_current_edit_takes_one_request(article):
    news = article.edit(PAGE + CITED)
    assert article.quote((news, article.first)) == Quote(
        sentence=NEWS,
        wiki=article.wiki.wiki,
        title=article.title,
        rev_id=news,
        diff_url=f"https://w.example/{news}",
        sources=("https://news.example/dam",),
    )
    assert len(article.requests) == 1
    assert article.quote((article.first, None)).sentence == "Vell Dam is a dam on the river Sorn in Norland."
    assert article.quote() is None
    assert article.requests == []


def test_a_reverted_addition_is_not_quoted(article):
    news = article.edit(PAGE + CITED)
    hoax = article.edit(PAGE + CITED + HOAX)
    assert "mayor" in article.quote((hoax, news)).sentence
    article.wiki.undo(article.title, hoax)
    assert article.quote((hoax, news)) is None
    assert article.quote((hoax, None), (news, None)).rev_id == news
    assert len(article.requests) == 2


def test_rewording_and_moves_are_followed_until_the_page_is_deleted(article):
    news = article.edit(PAGE + CITED)
    article.edit(PAGE + CITED.replace("three", "four"))
    article.wiki.move(article.title, f"{article.title} disaster")
    assert article.quote((news, article.first)).sentence == NEWS.replace("three", "four")
    article.wiki.delete(f"{article.title} disaster")
    assert article.quote((news, article.first)) is None


def test_hidden_revisions_are_neither_quoted_nor_taken_for_empty(article):
    hidden = article.edit(PAGE + HOAX)
    child = article.edit(PAGE + HOAX + "[[Category:Dams]]")
    article.wiki.hide(hidden, "content")
    assert article.quote((hidden, article.first), (child, hidden)) is None


def test_a_malformed_reply_is_an_api_error():
    with (
        serving(lambda _: {"query": {"pages": [{"revisions": [{}]}]}}) as server,
        ActionApi(server.url) as api,
        pytest.raises(ApiError, match="did not answer as MediaWiki does"),
    ):
        find_quote(api, "enwiki", "Dam", [(2, 1)], str)
