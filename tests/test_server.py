"""The guard, the limits, the socket and the published schemas."""

import asyncio
import json
import re
import ssl
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
import websockets
from websockets.sync.client import connect

from tests import generated
from tests.outside import planned, step
from tests.process import until


def socket_url(daemon, session, after=0):
    return f"ws://127.0.0.1:{daemon.port}/api/sessions/{session}/stream?after={after}"


def open_socket(daemon, session, after=0, headers=None):
    return connect(
        socket_url(daemon, session, after),
        additional_headers=daemon.headers if headers is None else headers,
        proxy=None,
    )


def read_until(socket, kind):
    seen = [json.loads(socket.recv(30))]
    while seen[-1]["type"] != kind:
        seen.append(json.loads(socket.recv(30)))
    return seen


@pytest.fixture
def stranger(daemon):
    with httpx2.Client(base_url=daemon.url, trust_env=False) as client:
        yield client


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_no_route_lacks_its_guard(stranger, daemon):
    open_routes = set()
    with generated.idle_daemon() as built:
        routes = [route for router in built.routers for route in router.routes]
    assert len(routes) > 40
    for route, path in ((route, re.sub(r"\{\w+\}", "x", route.path)) for route in routes):
        for method in getattr(route, "methods", ()):
            if stranger.request(method, path).status_code != 401:
                open_routes.add(path)
        if not hasattr(route, "methods"):
            with pytest.raises(websockets.InvalidStatus, match="401"):
                connect(f"ws://127.0.0.1:{daemon.port}{path}", proxy=None)
    assert open_routes == {"/healthz", "/certificate.pem", "/login", "/api/login"}
    assert stranger.get("/openapi.json").status_code == 401


def test_a_cookie_works_only_from_the_same_origin(daemon, stranger, session):
    cookie = stranger.post("/api/login", json={"token": daemon.token}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and daemon.token not in cookie
    for origin, status in [(daemon.url, 200), ("http://elsewhere.test", 403), ("null", 403), (None, 403)]:
        assert stranger.post("/api/sessions", headers={"Origin": origin} if origin else {}).status_code == status
    with pytest.raises(websockets.InvalidStatus, match="403"):
        open_socket(daemon, session, headers={"Cookie": cookie.split(";")[0], "Origin": "http://elsewhere.test"})


def test_a_proxy_origin_can_be_allowed(own_daemon):
    daemon = own_daemon({"daemon": {"allowed_origins": ["https://agent.test/"]}})
    login = httpx2.post(
        f"{daemon.url}/api/login", json={"token": daemon.token}, headers={"Origin": "https://agent.test"}
    )
    assert "Secure" in login.headers["set-cookie"]
    headers = {"Cookie": login.headers["set-cookie"].split(";")[0], "Origin": "https://agent.test"}
    assert httpx2.post(f"{daemon.url}/api/sessions", headers=headers).status_code == 200


def test_revoked_token_closes_its_open_socket_and_ends_its_cookie(daemon, stranger, session):
    token = daemon.cli("daemon", "token", "create", "phone").stdout.strip()
    stranger.post("/api/login", json={"token": token})
    with open_socket(daemon, session, headers=bearer(token)) as socket:
        daemon.cli("daemon", "token", "revoke", "phone")
        with pytest.raises(websockets.ConnectionClosed, match="4401"):
            socket.recv(30)
    assert stranger.get("/api/status").status_code == 401


def test_tokens_rotate_expire_and_are_stored_only_as_hashes(daemon, stranger):
    old = daemon.post("/api/tokens", name="laptop")["token"]
    assert stranger.get("/api/status", headers=bearer(old)).status_code == 200
    new = daemon.cli("daemon", "token", "rotate", "laptop").stdout.strip()
    assert [stranger.get("/api/status", headers=bearer(token)).status_code for token in (old, new)] == [401, 200]
    brief = daemon.post("/api/tokens", name="brief", expires_in_days=1e-9)["token"]
    assert stranger.get("/api/status", headers=bearer(brief)).status_code == 401
    stored = b"".join(path.read_bytes() for path in daemon.home.glob("*.*") if path.is_file())
    assert b"$argon2id$" in stored and not any(token.encode() in stored for token in (old, new, daemon.token))
    assert not any(path.stat().st_mode & 0o077 for path in daemon.home.glob("*.db*"))


def test_an_inference_token_reaches_only_v1(daemon, stranger):
    token = daemon.cli("daemon", "token", "create", "editor", "--scope", "inference").stdout.strip()
    assert [
        stranger.get(path, headers=bearer(token)).status_code for path in ("/v1/models", "/api/sessions", "/metrics")
    ] == [200, 403, 403]
    assert stranger.post("/api/login", json={"token": token}).status_code == 403


def test_guessing_is_throttled_without_locking_out_valid_tokens(own_daemon):
    daemon = own_daemon()
    unused = daemon.post("/api/tokens", name="unused")["token"]
    for guess in ("nonsense", daemon.token[:-4] + "AAAA"):
        codes = [daemon.http.get("/api/status", headers=bearer(guess)).status_code for _ in range(12)]
        assert codes == [401] * 10 + [429] * 2
    assert {daemon.http.get("/api/status", headers=bearer(token)).status_code for token in (daemon.token, unused)} == {
        200
    }


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b" " * (5 << 20), 413),
        (b"[" * 100_000, 413),
        (b"[" * 70 + b"]" * 70, 413),
        (b'{"title": "\\ud800"}', 422),
        (b"{", 422),
    ],
    ids=["large", "deep", "nested", "surrogate", "broken"],
)
def test_a_bad_body_gets_the_one_error_shape(daemon, body, status):
    reply = daemon.http.post("/api/sessions", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == status and reply.json()["error"]["cause"] and reply.json()["error"]["remedy"]


def test_the_daemons_home_cannot_be_a_workspace(daemon):
    assert daemon.http.post("/api/sessions", json={"workspace": str(daemon.home)}).status_code == 403
    assert daemon.http.post("/api/sessions", json={"workspace": "relative"}).status_code == 422


def test_a_socket_takes_turns_and_approvals_and_resumes_from_the_log(daemon, model, session, workspace):
    with open_socket(daemon, session) as socket:
        socket.send("not json")
        assert read_until(socket, "error")[-1]["error"]["code"] == "invalid"
        socket.send(json.dumps({"type": "turn", "text": planned(step("write", path="a.txt", text="x"))}))
        asked = read_until(socket, "approval_requested")[-1]
    with open_socket(daemon, session, after=asked["seq"] - 1) as socket:
        socket.send(json.dumps({"type": "approval", "id": asked["id"], "decision": "approve"}))
        seen = read_until(socket, "turn_ended")
        model.answers.append(["Hel", "lo."])
        socket.send(json.dumps({"type": "turn", "text": "hi"}))
        seen += read_until(socket, "turn_ended")
    assert [event for event in seen if "seq" in event] == daemon.events(session)[asked["seq"] - 1 :]
    assert [event["text"] for event in seen if event["type"] == "text_delta"] == ["Hel", "lo."]
    assert (workspace / "a.txt").exists()


async def test_100_conversations_and_500_sockets_lose_and_reorder_nothing(daemon):
    sessions = [daemon.session() for _ in range(100)]
    sockets = [
        await websockets.connect(socket_url(daemon, session), additional_headers=daemon.headers, proxy=None)
        for session in sessions * 5
    ]

    async def stored_events(socket):
        seen = []
        async with socket:
            while sum(event["type"] == "turn_ended" for event in seen) < 2:
                seen.append(json.loads(await socket.recv()))
        return [event for event in seen if "seq" in event]

    for socket in sockets[:100]:
        for text in ("first", "second"):
            await socket.send(json.dumps({"type": "turn", "text": text}))
    received = await asyncio.wait_for(asyncio.gather(*map(stored_events, sockets)), 180)
    logs = [daemon.events(session) for session in sessions]
    assert received == logs * 5
    assert all([event["status"] for event in log if "status" in event] == ["done", "done"] for log in logs)


def test_sessions_are_titled_searched_paged_exported_and_deleted(daemon, session):
    daemon.say(session, "Where do kingfishers nest? 翠鸟")
    assert daemon.get(f"/api/sessions/{session}")["title"].startswith("Where do")
    daemon.http.patch(f"/api/sessions/{session}", json={"title": "Birds"})
    for query in ("KINGFISH", "birds", "翠鸟"):
        assert [found["id"] for found in daemon.get(f"/api/sessions?q={query}")["sessions"]] == [session]
    page = daemon.get(f"/api/sessions/{session}/events?after=1&limit=2")
    assert [event["seq"] for event in page["events"]] == [2, 3] and page["more"]
    assert "kingfishers" in daemon.http.get(f"/api/sessions/{session}/export?format=md").text
    daemon.http.delete(f"/api/sessions/{session}")
    assert daemon.get("/api/sessions?q=kingfish")["sessions"] == []


def test_a_long_first_message_gets_a_title_from_the_model(daemon, model, session):
    model.answers += ["Reply.", "Garden plans"]
    daemon.say(session, "About my garden. " * 20)
    assert until(lambda: daemon.get(f"/api/sessions/{session}")["title"] == "Garden plans")


def test_an_upload_replaces_nothing_and_a_download_is_never_a_page(daemon, session, workspace):
    files = f"/api/sessions/{session}/files"
    names = [daemon.http.post(files, params={"name": "a.html"}, content=b"<p>hi").json()["path"] for _ in range(2)]
    assert names == ["a.html", "a-2.html"]
    download = daemon.http.get(files, params={"path": "a.html"})
    assert download.headers["content-type"] == "application/octet-stream"
    assert download.headers["content-disposition"].startswith("attachment")
    (workspace / "link").symlink_to(daemon.home / "tokens.db")
    assert daemon.http.get(files, params={"path": "link"}).status_code == 403
    assert daemon.http.post(files, params={"name": "../x"}, content=b"x").status_code == 422


def test_metrics_count_tokens(daemon, session):
    daemon.say(session, "hi")
    assert until(lambda: re.search(r"^daat_locus_generated_tokens_total [1-9]", daemon.http.get("/metrics").text, re.M))


def test_a_persons_own_certificate_is_served(own_daemon, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=agent.test"]
    subprocess.run([*making, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    daemon = own_daemon(
        {"daemon": {"tls_certificate": str(certificate), "tls_key": str(key)}},
    )
    assert ssl.get_server_certificate(("127.0.0.1", daemon.port)) == certificate.read_text()
    assert daemon.cli("daemon", "certificate", "--pem").stdout == certificate.read_text()


def test_schemathesis_finds_no_server_error_or_schema_mismatch(own_daemon, tmp_path):
    daemon = own_daemon({"engine": {"passthrough": True}})
    session = daemon.session()
    turn = daemon.say(session, planned(step("write", path="a.txt", text="x")), approve_all=True)
    (tmp_path / "schemathesis.toml").write_text(
        f'[parameters]\n"path.session" = "{session}"\n"path.turn" = "{turn["id"]}"\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{daemon.url}/openapi.json", "--checks", checks]
    command += ["-H", f"Authorization: Bearer {daemon.token}", "--max-examples", "12", "--seed", "1"]
    # Deleting the one conversation would hide the routes beneath it.
    command += ["--phases", "coverage,fuzzing", "--exclude-name", "DELETE /api/sessions/{session}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:]


@pytest.mark.parametrize("name", generated.FILES)
def test_generated_files_have_not_drifted(name):
    assert (generated.ROOT / name).read_text() == generated.FILES[name](), "run `make generated`"


def test_a_person_sees_every_name_and_finds_text_that_the_index_lacks(daemon, session, workspace):
    for name in ("f10", "f9", ".env", "caf\udce9"):
        (workspace / name).write_text("x")
    (workspace / "g.log").write_text("noise\n" * 400_000 + "锅炉 fault E18500\n")
    listed = [each["path"] for each in daemon.get(f"/api/sessions/{session}/folder")["entries"]]
    assert listed == ["caf\\xe9", "f9", "f10", "g.log", ".env"]
    for query in ("e185", "锅"):
        (hit,) = daemon.get(f"/api/sessions/{session}/folder?q={query}")["entries"]
        assert hit["passage"] == "锅炉 fault E18500"


def test_a_setting_takes_a_plain_list_and_refuses_what_is_no_address(own_daemon):
    daemon = own_daemon()
    daemon.set("sandbox.readable", "/srv/a, /srv/b")
    assert daemon.cli("config", "get", "sandbox.readable").stdout == '["/srv/a", "/srv/b"]\n'
    for key, value in (("search.searxng_url", "not one"), ("verbosity", "9")):
        error = daemon.http.patch("/api/settings", json={"key": key, "value": value}).json()["error"]
        assert error["remedy"] == "Nothing was saved." and "config.toml" not in error["cause"]
