import gzip
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from loopback_api import Clock, serving

from wikiquake import action_api
from wikiquake._support import http as http_manners
from wikiquake._support.http import ContactNeededError, is_wikimedia, user_agent
from wikiquake._support.version import __version__
from wikiquake.action_api import ActionApi, ApiError
from wikiquake.errors import InputError

OK = {"ok": True}


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def as_wikimedia(monkeypatch):
    monkeypatch.setattr(http_manners, "_WIKIMEDIA_DOMAINS", (".127.0.0.1",))


def client(server, clock, contact=None, **options):
    return ActionApi(server.url, contact, clock=clock, sleep=clock.sleep, **options)


def in_turn(*replies):
    remaining = iter(replies)
    return serving(lambda _: next(remaining))


def test_a_request_identifies_itself(clock):
    with in_turn(OK) as server, client(server, clock, "desk@example.org") as api:
        assert api.get({"action": "query", "titles": ["Å & B", "C"], "limit": 5}) == OK
    expected = {"format": "json", "formatversion": "2", "maxlag": "5", "action": "query", "titles": "Å & B|C"}
    expected |= {"limit": "5", "method": "GET", "agent": f"wikiquake/{__version__} (desk@example.org)"}
    assert server.asked == [expected]


def test_the_user_agent_is_one_ascii_line_with_no_built_in_contact():
    assert user_agent(None) == user_agent(" ") == f"wikiquake/{__version__}"
    assert user_agent("zoë@example.org\nX: y").endswith("(zo%C3%AB@example.org%0AX: y)")


def test_a_long_request_is_posted(clock):
    with in_turn(OK) as server, client(server, clock) as api:
        api.get({"titles": ["語" * 80] * 50})
    assert (server.asked[0]["method"], server.asked[0]["titles"].count("語")) == ("POST", 4000)


def test_wikimedia_is_known_by_its_domains():
    assert is_wikimedia("https://de.wikipedia.org/w/api.php")
    assert is_wikimedia("https://WIKIDATA.org./w/api.php")
    assert not is_wikimedia("https://notwikipedia.org/api.php")
    assert not is_wikimedia("https://wikipedia.org.example/api.php")


@pytest.mark.parametrize(("contact", "interval"), [(None, 6), ("desk@example.org", 0.3)])
def test_clients_share_the_rate_limit(clock, as_wikimedia, contact, interval):
    times = []
    with (
        serving(lambda _: times.append(clock()) or OK) as server,
        client(server, clock, contact) as first,
        client(server, clock, contact) as second,
    ):
        for api in (first, second, first, second):
            api.get({})
    assert times == pytest.approx([0, interval, 2 * interval, 3 * interval])


def test_a_slow_answer_is_followed_by_a_pause(clock, as_wikimedia):
    times = []
    with (
        serving(lambda _: times.append(clock()) or clock.sleep(2) or OK) as server,
        client(server, clock, "desk@example.org") as api,
    ):
        api.get({}), api.get({})
    assert times == [0, 7]


def test_other_hosts_are_not_paced(clock):
    with in_turn(OK, OK) as server, client(server, clock) as api:
        api.get({}), api.get({})
    assert clock() == 0


@pytest.mark.parametrize(
    ("refusal", "wait"),
    [
        ((200, {"Retry-After": "7"}, {"error": {"code": "maxlag"}}), 7),
        ((429, {"Retry-After": "60"}, b"Too many requests"), 60),
        ((503, {"Retry-After": "soon"}, b""), 5),
        (None, 5),
    ],
)
def test_a_busy_service_is_asked_again_when_it_says(clock, refusal, wait):
    with in_turn(refusal, OK) as server, client(server, clock) as api:
        assert (api.get({}), clock()) == (OK, wait)


def test_a_long_wait_is_an_error_and_is_still_obeyed(clock):
    refusal = (429, {"Retry-After": formatdate(time.time() + 86_400, usegmt=True)}, b"")
    with in_turn(refusal) as server, client(server, clock) as api:
        for _ in range(2):
            with pytest.raises(ApiError, match="wait of 86,"):
                api.get({})
    assert (len(server.asked), clock()) == (1, 0)


def test_retries_are_bounded(clock):
    with (
        serving(lambda _: (503, {}, b"")) as server,
        client(server, clock) as api,
        pytest.raises(ApiError, match="503"),
    ):
        api.get({})
    assert len(server.asked) == action_api.MAX_ATTEMPTS


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((404, {}, b""), "404"),
        (b"<html>", "api.php"),
        ([1], "api.php"),
        ({"error": "text"}, "api.php"),
        ({"error": {"code": "badvalue", "info": "No such list"}}, "No such list"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * (2 << 20))), "over 1 MiB"),
    ],
    ids=range(6),
)
def test_an_unusable_answer_is_one_error(clock, monkeypatch, reply, message):
    monkeypatch.setattr(action_api, "MAX_REPLY_BYTES", 1 << 20)
    with in_turn(reply) as server, client(server, clock) as api, pytest.raises(ApiError, match=message):
        api.get({})


def test_a_silent_server_times_out(clock):
    release = threading.Event()
    with serving(lambda _: release.wait(5) and None) as server, client(server, clock, timeout=0.05) as api:
        with pytest.raises(ApiError, match="timed out"):
            api.get({})
        release.set()


def test_a_query_follows_the_whole_continuation(clock):
    replies = [{"continue": {"a": "1", "continue": "-||"}}, {"continue": {"b": 2}, "query": {}}, {"query": {}}]
    with in_turn(*replies) as server, client(server, clock) as api:
        assert list(api.query({"list": "x"})) == replies
    assert [(asked["list"], asked.get("a"), asked.get("b")) for asked in server.asked] == [
        ("x", None, None),
        ("x", "1", None),
        ("x", None, "2"),
    ]


def test_a_query_that_stands_still_ends(clock):
    with (
        serving(lambda _: {"continue": {"a": "1"}}) as server,
        client(server, clock) as api,
        pytest.raises(ApiError, match="does not advance"),
    ):
        list(api.query({}))


def test_threads_take_turns(clock):
    busy = threading.Lock()

    def answer(_):
        if alone := busy.acquire(blocking=False):
            time.sleep(0.005)
            busy.release()
        return {"alone": alone}

    with serving(answer) as server, client(server, clock) as api, ThreadPoolExecutor(4) as threads:
        assert list(threads.map(api.get, [{}] * 12)) == [{"alone": True}] * 12


@pytest.mark.parametrize("arguments", [["api.php"], ["ftp://127.0.0.1/"], ["http://127.0.0.1/api.php", "me"]])
def test_a_bad_address_or_contact_is_refused(arguments):
    with pytest.raises(InputError):
        ActionApi(*arguments)


LAGGING = (200, {"Retry-After": "30"}, {"error": {"code": "maxlag", "type": "wikibase-queryservice"}})
FORBIDDEN = (403, {}, b"")


@pytest.mark.parametrize(
    ("contact", "before", "error"),
    [(None, [], ContactNeededError), ("desk@example.org", [], ApiError), (None, [OK], ApiError)],
)
def test_only_a_first_403_without_a_contact_is_the_users_mistake(clock, contact, before, error):
    with in_turn(*before, FORBIDDEN) as server, client(server, clock, contact) as api:
        assert [api.get({}) for _ in before] == before
        with pytest.raises(error, match=r"403.*--contact"):
            api.get({})


@pytest.mark.parametrize("trouble", [LAGGING, (503, {"Retry-After": "30"}, b""), None])
def test_another_host_is_asked_while_one_is_waited_out(clock, as_wikimedia, trouble):
    times = []

    def ask_the_other_meanwhile(seconds):
        end = clock() + seconds
        threads.submit(healthy.get, {}).result(timeout=5)
        clock.now = end

    with (
        ThreadPoolExecutor(1) as threads,
        in_turn(trouble, OK) as troubled,
        serving(lambda _: times.append(clock()) or OK) as other,
        client(other, clock, "desk@example.org") as healthy,
        ActionApi(troubled.url, "desk@example.org", clock=clock, sleep=ask_the_other_meanwhile) as api,
    ):
        assert api.get({}) == OK
    assert times == pytest.approx([0.3])


def test_a_rate_limit_holds_back_every_host(clock, as_wikimedia):
    with (
        in_turn((429, {"Retry-After": "60"}, b"")) as limited,
        in_turn(OK) as other,
        client(limited, clock) as first,
        client(other, clock) as second,
    ):
        with pytest.raises(ApiError, match="429"):
            first.impatient().get({})
        assert (second.get({}), clock()) == (OK, 60)


def test_an_impatient_client_never_waits_and_asks_a_lagging_host_ever_more_rarely(clock):
    times = []
    with serving(lambda _: times.append(clock()) or LAGGING) as server, client(server, clock) as api:
        for second in range(0, 1000, 10):
            clock.now = second
            with pytest.raises(ApiError, match="maxlag"):
                api.impatient().get({})
            assert clock() == second
    assert times == [0, 30, 60, 90, 130, 210, 370, 670, 970]
