"""TLS on the LAN, from a network namespace of the test's own, and connections that say or take nothing."""

import json
import os
import resource
import socket
import subprocess
from contextlib import ExitStack
from datetime import timedelta

import httpx2
import psutil
import pytest
from cryptography import x509

from daat_locus.auth import certificate
from daat_locus.config.settings import DaemonSettings
from tests.conftest import needs
from tests.outside import planned, step
from tests.process import CLI, until

HOST, PEER = "10.213.7.1", "10.213.7.2"


@pytest.fixture
def elsewhere():
    """Runs a command on another host of a two-host LAN."""
    name = f"dl{os.getpid()}"
    script = f"""ip netns add {name}; ip link add {name} type veth peer name lan netns {name}
        ip address add {HOST}/30 dev {name}; ip link set {name} up
        ip -n {name} address add {PEER}/30 dev lan; ip -n {name} link set lan up"""
    try:
        if subprocess.run(["bash", "-ec", script], capture_output=True).returncode or not needs("curl"):
            pytest.skip("a network namespace cannot be made here")
        yield lambda *command, **variables: subprocess.run(
            ["ip", "netns", "exec", name, *map(str, command)],
            env={"PATH": os.environ["PATH"]} | variables,
            capture_output=True,
            text=True,
            timeout=60,
        )
    finally:
        subprocess.run(["bash", "-c", f"ip link delete {name}; ip netns delete {name}"], capture_output=True)


def test_the_lan_gets_tls_or_a_refusal_and_the_command_line_can_pin_it(own_daemon, elsewhere, tmp_path):
    daemon = own_daemon({"daemon": {"host": "0.0.0.0"}})
    plain, secure = (f"{scheme}://{HOST}:{daemon.port}" for scheme in ("http", "https"))
    bearer = ("-H", f"Authorization: Bearer {daemon.token}")
    assert f"location: {secure}/c/1" in elsewhere("curl", "-si", "-H", "Accept: text/html", f"{plain}/c/1").stdout
    assert "only on loopback" in elsewhere("curl", "-s", *bearer, f"{plain}/api/status").stdout
    elsewhere("curl", "-sk", "-o", tmp_path / "trusted.pem", f"{secure}/certificate.pem")
    pem = (tmp_path / "trusted.pem").read_bytes()
    assert json.loads(elsewhere("curl", "--cacert", tmp_path / "trusted.pem", *bearer, f"{secure}/api/status").stdout)
    assert b"PRIVATE" not in pem and (daemon.home / "tls.pem").stat().st_mode & 0o077 == 0

    def send(url, pin=""):
        variables = {"DAAT_LOCUS_URL": url, "DAAT_LOCUS_TOKEN": daemon.token, "DAAT_LOCUS_FINGERPRINT": pin}
        result = elsewhere(*CLI, "send", "hello", "--workspace", daemon.workspace, **variables)
        return result.stdout + result.stderr

    for pin in certificate.fingerprints(pem):
        assert pin in (daemon.home / "daemon.log").read_text() and "Finished." in send(secure, pin)
    assert pin in daemon.cli("daemon", "certificate").stdout
    assert "not the pinned one" in send(secure, "0" * 64) and "DAAT_LOCUS_FINGERPRINT" in send(secure)
    assert "only on loopback" in send(plain)
    daemon.http.patch("/api/settings", json={"key": "daemon.plain_http_from", "value": f'["{PEER}"]'})
    assert "Finished." in send(plain)


def test_a_daemon_on_one_lan_address_is_reached_by_its_own_command_line(own_daemon, elsewhere):
    daemon = own_daemon({"daemon": {"host": HOST}}, start=False)
    daemon.launch()
    until((daemon.home / "daemon.json").exists)
    assert f"Running at https://{HOST}" in daemon.cli("daemon", "status").stdout


def test_the_certificate_is_renewed_when_due_or_for_a_new_name_and_keeps_its_key(tmp_path, monkeypatch):
    def served(**settings):
        return certificate.Certificate(tmp_path / "tls.pem", DaemonSettings(**settings)).pem

    with monkeypatch.context() as patch:
        patch.setattr(certificate, "LIFETIME", timedelta(days=3))
        ending = served()
    renewed = served()
    assert renewed != ending and served() == renewed
    named = served(names=["agent.lan"])
    names = x509.load_pem_x509_certificate(named).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    assert "agent.lan" in names.value.get_values_for_type(x509.DNSName) and served() == named
    assert len({certificate.fingerprints(pem)[1] for pem in (ending, renewed, named)}) == 1


def test_connections_that_say_or_take_nothing_hold_nobody_up_and_are_closed(own_daemon):
    daemon = own_daemon()
    session = daemon.session()
    (daemon.workspace / "large").write_bytes(bytes(30 << 20))
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    token = f"Host: x\r\nAuthorization: Bearer {daemon.token}\r\n"
    upgrade = "Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
    with ExitStack() as stack:

        def opened(text):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            client.sendall(text.encode())
            return client

        for request in (
            f"GET /api/sessions/{session}/files?path=large HTTP/1.1\r\n{token}\r\n",
            f"GET /api/sessions/{session}/stream HTTP/1.1\r\n{token}{upgrade}{'A' * 22}==\r\n\r\n",
        ):
            opened(request).recv(12)
        openings = ["", "\x16", "GET / HT", "POST /api/login HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n"]
        for number in range(2400):
            opened(openings[number % 4])
        assert httpx2.get(f"{daemon.url}/healthz", trust_env=False).status_code == 200
        # A request with a token may take as long as it needs.
        assert daemon.say(session, planned(step("shell", command="sleep 21")))["status"] == "done"
        daemon.http.close()
        until(lambda: [each.status for each in psutil.Process(daemon.process.pid).net_connections()] == ["LISTEN"], 15)
