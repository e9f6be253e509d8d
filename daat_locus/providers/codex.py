"""OpenAI Codex: the OAuth logins, and credentials that rotate in a private file."""

import base64
import hashlib
import json
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from filelock import FileLock

from daat_locus.config.home import write_atomically
from daat_locus.config.settings import CodexProvider
from daat_locus.core.errors import Unavailable
from daat_locus.providers.access import Access, call

CLIENT_ID = "app_EMoamEEZ73f0CkXaXp7hrann"
ORIGINATOR = "codex_cli_rs"
CALLBACK_PORTS = (1455, 1457)
LOGIN_SECONDS = 15 * 60
RENEW_EARLY_SECONDS = 60
TOKENS = ("id_token", "access_token", "refresh_token")
LOG_IN = "Log in again with `daat-locus config add-provider`."
Show = Callable[[str], None]


def _claims(token: str) -> dict[str, Any]:
    with suppress(IndexError, ValueError):
        return dict(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")))
    return {}


def _save(path: Path, old: dict[str, Any], reply: dict[str, Any]) -> dict[str, Any]:
    stored = old | {name: reply[name] for name in TOKENS if reply.get(name)}
    account = _claims(stored.get("id_token", "")).get("https://api.openai.com/auth", {}).get("chatgpt_account_id")
    stored |= {"account_id": account or old.get("account_id"), "last_refresh_at_ms": int(time.time() * 1000)}
    write_atomically(path, json.dumps(stored).encode())
    return stored


def log_in(provider: CodexProvider, show: Show, use_device_code: bool) -> None:
    grant = (None if use_device_code else _browser_grant(provider.issuer, show)) or _device_grant(provider.issuer, show)
    form = {"grant_type": "authorization_code", "client_id": CLIENT_ID, **grant}
    status, reply = call("POST", f"{provider.issuer}/oauth/token", data=form)
    if not all(name in reply for name in TOKENS):
        raise Unavailable(f"OpenAI refused the login's code (HTTP {status}).", LOG_IN)
    _save(provider.auth_file.expanduser(), {}, reply)


def _browser_grant(issuer: str, show: Show) -> dict[str, str] | None:
    """Return None if neither callback port is free."""
    state, verifier, answer = secrets.token_urlsafe(32), secrets.token_urlsafe(64), dict[str, str]()

    class Callback(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            is_ours = url.path == "/auth/callback" and query.get("state") == state
            answer.update(query if is_ours else {})
            self.send_response(200 if is_ours else 400)
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can go back to the terminal." if is_ours else b"This is not the login in progress.")

        def log_message(self, format: str, *args: Any) -> None:
            """The request line holds the code."""

    for port in CALLBACK_PORTS:
        with suppress(OSError):
            server = HTTPServer(("127.0.0.1", port), Callback)
            break
    else:
        return None
    redirect = f"http://localhost:{port}/auth/callback"
    query = {
        "response_type": "code",
        "client_id": CLIENT_ID,
        "redirect_uri": redirect,
        "scope": "openid profile email offline_access",
        "state": state,
        "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode(),
        "code_challenge_method": "S256",
        "id_token_add_organizations": "true",
        "codex_cli_simplified_flow": "true",
        "originator": ORIGINATOR,
    }
    with server:
        show(
            f"Open this in a browser on this machine, or start again with --device-code:\n"
            f"{issuer}/oauth/authorize?{urlencode(query)}"
        )
        server.timeout, deadline = 1, time.monotonic() + LOGIN_SECONDS
        while not answer and time.monotonic() < deadline:
            server.handle_request()
    if "code" not in answer:
        raise Unavailable(f"The login did not finish: {answer.get('error', 'it timed out')}.", LOG_IN)
    return {"code": answer["code"], "redirect_uri": redirect, "code_verifier": verifier}


def _device_grant(issuer: str, show: Show) -> dict[str, str]:
    status, device = call("POST", f"{issuer}/api/accounts/deviceauth/usercode", json={"client_id": CLIENT_ID})
    if "device_auth_id" not in device:
        raise Unavailable(
            f"OpenAI would not start a device login (HTTP {status}).", "Allow device codes in your account."
        )
    poll = {"device_auth_id": device["device_auth_id"], "user_code": device.get("user_code") or device["usercode"]}
    show(f"Open {issuer}/codex/device and enter {poll['user_code']}")
    deadline, status = time.monotonic() + LOGIN_SECONDS, 403
    while status in (403, 404) and time.monotonic() < deadline:
        time.sleep(float(device.get("interval", 5)))
        status, reply = call("POST", f"{issuer}/api/accounts/deviceauth/token", json=poll)
    if "authorization_code" not in reply:
        raise Unavailable(f"The device login did not finish (HTTP {status}).", LOG_IN)
    redirect = f"{issuer}/deviceauth/callback"
    return {"code": reply["authorization_code"], "redirect_uri": redirect, "code_verifier": reply["code_verifier"]}


class CodexCredentials:
    def __init__(self, provider: CodexProvider) -> None:
        self._provider = provider
        self._path = provider.auth_file.expanduser()

    def current(self, refused: Access | None = None) -> Access:
        # A refresh token works once. Reading under the lock means that no thread or process spends a used one.
        with FileLock(f"{self._path}.lock"):
            try:
                stored = json.loads(self._path.read_bytes())
                token, refresh_token = stored["access_token"], stored["refresh_token"]
            except OSError, ValueError, KeyError, TypeError:
                raise Unavailable(f"{self._path} holds no Codex login.", LOG_IN) from None
            expiring = _claims(token).get("exp", float("inf")) - RENEW_EARLY_SECONDS <= time.time()
            if expiring or (refused and refused.key == token):
                body = {"client_id": CLIENT_ID, "grant_type": "refresh_token", "refresh_token": refresh_token}
                status, reply = call("POST", f"{self._provider.issuer}/oauth/token", json=body)
                if status != 200:
                    error = reply.get("error")
                    code = error.get("code") if isinstance(error, dict) else error
                    remedy = LOG_IN if status < 500 else "Try again later."
                    raise Unavailable(f"The Codex login could not be renewed ({code or status}).", remedy)
                stored = _save(self._path, stored, reply)
        headers = {"originator": ORIGINATOR, "version": self._provider.client_version}
        account = {"ChatGPT-Account-ID": stored["account_id"]} if stored.get("account_id") else {}
        return Access(self._provider.base_url, stored["access_token"], headers | account)
