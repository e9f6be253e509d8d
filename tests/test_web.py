"""Fetching and searching, against servers on loopback."""

import threading
from contextlib import closing

import pytest

from daat_locus.config.settings import SearchSettings, WebSettings
from daat_locus.core.errors import Forbidden, Invalid, TooLarge, Unavailable
from daat_locus.web.fetching import fetch, is_allowed
from daat_locus.web.searching import Hit, search
from tests.outside import Reply, Service, Site, planned, step
from tests.process import free_port

BY_NAME = WebSettings(allowed_hosts=["localhost"], max_page_mb=1, timeout_secs=2)


@pytest.fixture
def site():
    with closing(Site({"/ferry": ("Ferry", "The last ferry leaves at 21:35.")})) as served:
        yield served


def test_only_public_addresses_pass_the_check():
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 ::1 :: fe80::1 fd00::1"
    )
    wrapped = "::ffff:127.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert [address for address in f"{private} {wrapped}".split() if is_allowed("a.example", address, [])] == []
    assert is_allowed("a.example", "93.184.216.34", []) and is_allowed("a.example", "2606:2800:220:1::1", [])
    assert is_allowed("nas", "10.1.2.3", ["10.0.0.0/8"]) and is_allowed("nas", "10.1.2.3", ["NAS"])


async def test_loopback_is_refused_unless_allowed_and_again_after_a_redirect(site):
    named = site.url.replace("127.0.0.1", "localhost")
    site.pages |= {
        "/away": Reply("", 302, {"Location": f"{site.url}/ferry"}),
        "/near": Reply("", 301, {"Location": "/ferry"}),
    }
    for url, settings in ((f"{named}/ferry", WebSettings()), (f"{named}/away", BY_NAME)):
        with pytest.raises(Forbidden):
            await fetch(url, settings)
    assert [request.path for request in site.received] == ["/away"]
    assert "21:35" in await fetch(f"{named}/near", BY_NAME)
    assert site.received[-1].headers["host"] == named.removeprefix("http://")


async def test_size_time_and_scheme_are_limited(site):
    site.pages["/big"] = Reply("x" * (2 << 20))
    with pytest.raises(TooLarge):
        await fetch(site.url.replace("127.0.0.1", "localhost") + "/big", BY_NAME)
    with pytest.raises(Invalid):
        await fetch("file:///notes.txt", BY_NAME)
    release = threading.Event()
    with closing(Service(lambda _: release.wait() and "late")) as slow, pytest.raises(Unavailable, match="too long"):
        await fetch(slow.url, WebSettings(allowed_hosts=["127.0.0.1"], timeout_secs=0.2))
    release.set()


async def test_google_gets_its_key_and_gives_way_when_it_fails(home, caplog, monkeypatch):
    monkeypatch.setenv("DDGS_PROXY", f"http://127.0.0.1:{free_port()}")
    replies = [{"items": [{"title": "T", "link": "https://a.example", "snippet": "S"}]}, Reply({}, 403)]
    with closing(Service(lambda _: replies.pop(0))) as google:
        settings = SearchSettings(google_api_key="sesame", google_cx="engine", google_url=google.url)
        assert await search("a&b", 3, settings, home) == [Hit("T", "https://a.example", "S")]
        assert google.received[0].path == "/?key=sesame&cx=engine&q=a%26b&num=3"
        with pytest.raises(Unavailable) as caught:
            await search("a", 3, settings, home)
    assert "no search engine" in str(caught.value) and "403" in caplog.text
    assert not any("sesame" in record.message for record in caplog.records if record.name.startswith("daat_locus"))


def test_offline_the_reply_says_that_the_search_failed(own_daemon, model):
    daemon = own_daemon({"search": {}}, DDGS_PROXY=f"http://127.0.0.1:{free_port()}")
    for query in ("ferry times", "ferry", "ferry timetable"):
        model.plan(step("web_search", query=query), goes_on=True)
    assert "The search failed" in daemon.say(daemon.session(), "When is the ferry?")["answer"]
    assert "The search failed" in model.moves()[1]


@pytest.mark.parametrize(("disabled", "query"), [(False, "last+ferry"), (True, "boat")])
def test_the_rephraser_writes_the_searches_unless_that_is_disabled(own_daemon, model, site, disabled, query):
    daemon = own_daemon(site.config() | {"intent": {"disable_search": disabled}})
    model.choices.append("browse_web")
    if disabled:
        model.plan(step("web_search", query="boat"))
    else:
        model.answers.append('{"queries": ["last ferry"]}')
    daemon.say(daemon.session(), "When does the ferry go?")
    assert [f"q={query}" in request.path for request in site.received] == [True]


def test_only_known_addresses_are_fetched_unasked_or_cited(own_daemon, model, site):
    daemon = own_daemon(site.config())
    model.plan(step("web_search", query="last ferry"), goes_on=True)
    model.plan(step("web_fetch", url=f"{site.url}/ferry"))
    model.answers.append("At 21:35, says [the port](https://port.example/a) and https://made.example/up.")
    session = daemon.session()
    answer = daemon.say(session, "When is the last ferry?")["answer"]
    assert ".example" not in answer and answer.endswith(f"From <{site.url}/ferry>.")
    model.plan(step("web_fetch", url=f"{site.url}/ferry?secret=1"))
    assert "neither you nor a search" in daemon.say(session, "And then?", approve_all=True)["approval"]["reason"]
    assert not any("secret" in request.path for request in site.received)
    assert daemon.say(daemon.session(), planned(step("web_fetch", url=f"{site.url}/ferry")))["status"] == "done"
