import json
import threading
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from loopback_api import Clock, serving
from mediawiki import ADMIN, running
from typer.testing import CliRunner

from wikiquake import Credentials, InputError, WatchSettings, watch
from wikiquake._support import http
from wikiquake.action_api import ActionApi, ApiError, LoginError
from wikiquake.cli import app
from wikiquake.live.health import read_status
from wikiquake.live.store import reading

TOKEN = "eyJ0.made-up.token"
OAUTH = Credentials(host="127.0.0.1", oauth_token=TOKEN)
PAGES = {"action": "query", "list": "allpages"}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    with running(tmp_path_factory.mktemp("private")) as wiki:
        for minutes in (3, 2, 1):
            at = datetime.now(UTC) - timedelta(minutes=minutes)
            wiki.last_rev_id = wiki.edit("Canteen", f"Menu {minutes}. " * 40, ADMIN, at=at)
        wiki.user, wiki.password = wiki.bot_password(ADMIN)
        wiki.credentials = Credentials(host="127.0.0.1", bot_user=wiki.user, bot_password=wiki.password)
        wiki.make_private()
        yield wiki


def run(*arguments, **environment):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], env=environment)


def test_an_expired_session_is_renewed(private):
    with ActionApi(private.api_url, None, private.credentials) as api:
        before = api.get(PAGES)
        private.expire_bot_sessions()
        assert api.impatient().get(PAGES) == before
        assert api._session.logins == 2
    assert "Canteen" in [page["title"] for page in before["query"]["allpages"]]


def test_each_command_logs_in_and_keeps_no_secret(private, tmp_path):
    config = tmp_path / "watch.toml"
    config.write_text(f'api-url = "{private.api_url}"\nlogin-host = "127.0.0.1"\nbot-user = "{private.user}"\n')
    out = tmp_path / "out"
    out.mkdir()
    spike = "--method", "spike", "--min-edits", 3, "--min-editors", 1
    secret = {"WIKIQUAKE_BOT_PASSWORD": private.password}
    fetched = run("fetch", "--config", config, "--from", "2020-01-01", "--text", "-o", out / "tables", **secret)
    detected = run("detect", "--config", config, "--last", "1h", *spike, "-o", out / "events.jsonl", **secret)
    again = run("detect", out / "tables", *spike, "--format", "jsonl")
    examined = run("doctor", "--config", config, "--bot-password", private.password)
    results = fetched, detected, again, examined
    assert [result.exit_code for result in results] == [0] * 4, [result.output for result in results]
    assert "accepted the login" in examined.output
    for found in ((out / "events.jsonl").read_text(), again.stdout):
        assert json.loads(found)["pages"][0]["url"] == f"{private.url}/index.php?title=Canteen"

    stop, store = threading.Event(), out / "watch.db"
    settings = WatchSettings(api_url=private.api_url, credentials=private.credentials, store=store, format="none")
    watch(settings, stop=stop, on_caught_up=lambda _: stop.set())
    with reading(store) as opened:
        assert read_status(opened).counts["edits"] >= 3
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert private.password not in repr((written, settings, [result.output for result in results]))


def test_a_private_wiki_names_the_options(private, tmp_path):
    with pytest.raises(InputError, match=r"needs a login.*--bot-user.*--oauth-token"):
        watch(WatchSettings(api_url=private.api_url, store=tmp_path / "watch.db"))
    result = run("detect", "--api-url", private.api_url, "--last", "1h")
    assert (result.exit_code, "--bot-password" in result.output) == (1, True)


def test_a_wrong_password_is_tried_once_in_five_minutes(private, monkeypatch):
    clock, wrong = Clock(), Credentials(host="127.0.0.1", bot_user=private.user, bot_password="v" * 32)
    with ActionApi(private.api_url, None, wrong, clock=clock) as api:
        sent = []
        api._client.event_hooks["request"] = [sent.append]
        for clock.now in (0, 299, 301):
            with pytest.raises(LoginError, match=r"refused the login.*Check --bot-user"):
                api.get(PAGES)
    assert [request.method for request in sent] == ["GET", "POST"] * 2
    assert not any("vvv" in str(request.url) for request in sent)


def account(**fields):
    return lambda params: {"query": {"userinfo": fields}}


def test_a_token_goes_only_to_its_host():
    with serving(account()) as own, serving(account()) as other:
        credentials = Credentials(host=own.url, oauth_token=TOKEN)
        for server in (own, other):
            with ActionApi(server.url, None, credentials) as api:
                api.get(PAGES)
    assert (own.authorizations, other.authorizations) == ([f"Bearer {TOKEN}"] * 2, [None])


@pytest.mark.parametrize(
    ("host", "url", "expected"),
    [
        ("wikimedia", "https://de.wikipedia.org/w/api.php", True),
        ("wikimedia", "https://wikipedia.org.example/w/api.php", False),
        ("Wiki.Example", "https://wiki.example/api.php", True),
        ("wiki.example", "https://sub.wiki.example/api.php", False),
        ("wiki.example", "http://other.example/api.php", False),
    ],
)
def test_whose_credentials_they_are(host, url, expected):
    assert Credentials(host=host, oauth_token=TOKEN).are_for(httpx.URL(url)) == expected


def test_credentials_are_never_sent_in_the_clear(monkeypatch):
    with pytest.raises(InputError, match="unencrypted"):
        Credentials(host="wiki.example", oauth_token=TOKEN).are_for(httpx.URL("http://wiki.example/api.php"))
    with serving(account()) as proxy, serving(account()) as wiki:
        for name, value in (("http_proxy", proxy.url), ("no_proxy", ""), ("NO_PROXY", "")):
            monkeypatch.setenv(name, value)
        with ActionApi(wiki.url, None, OAUTH) as api:
            api.get(PAGES)
    assert (len(proxy.asked), len(wiki.asked)) == (0, 2)


def test_credentials_follow_no_redirect():
    def answer(params):
        is_login = params["action"] == "login"
        return (307, {"Location": other.url}, b"") if is_login else {"query": {"tokens": {"logintoken": "t"}}}

    password = Credentials(host="127.0.0.1", bot_user="A@b", bot_password="secret")
    with (
        serving(account()) as other,
        serving(answer) as wiki,
        ActionApi(wiki.url, None, password) as api,
        pytest.raises(LoginError, match="never follow a redirect"),
    ):
        api.get(PAGES)
    assert other.asked == []


def test_an_error_does_not_repeat_the_token():
    refusal = {"error": {"code": "mwoauth-invalid-authorization", "info": f"{TOKEN} has expired"}}
    with serving(lambda _: refusal) as wiki, ActionApi(wiki.url, None, OAUTH) as api, pytest.raises(ApiError) as caught:
        api.get(PAGES)
    assert ("--oauth-token" in str(caught.value), TOKEN in str(caught.value)) == (True, False)


@pytest.mark.parametrize(("edits", "a_minute"), [(3, 200), (5000, 600)])
def test_a_login_raises_wikimedias_limit_until_it_objects(monkeypatch, edits, a_minute):
    monkeypatch.setattr(http, "_WIKIMEDIA_DOMAINS", (".127.0.0.1",))
    clock, objections = Clock(), []
    with (
        serving(lambda params: objections.pop() if objections else account(editcount=edits)(params)) as wiki,
        ActionApi(wiki.url, None, OAUTH, clock=clock, sleep=clock.sleep) as api,
    ):
        api.get(PAGES)
        start = clock.now
        api.get(PAGES)
        assert clock.now - start == pytest.approx(60 / a_minute)
        objections.append((429, {}, b""))
        api.get(PAGES)
        assert api.interval == 60 / 200


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ((None, None, None, TOKEN), "--login-host"),
        (("wiki.example", "A@b", None, None), "both --bot-user and --bot-password"),
        (("wiki.example", "Ann", "secret", None), "Special:BotPasswords"),
        (("wiki.example", "A@b", "secret", TOKEN), "not both"),
        (("wiki.example", None, None, "a\nb"), "no token has"),
    ],
)
def test_incomplete_credentials_are_refused(given, named):
    with pytest.raises(InputError, match=named):
        Credentials.given(*given)
