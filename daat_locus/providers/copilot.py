"""GitHub Copilot: the device login, and the exchange of its token for short-lived ones."""

import threading
import time
from collections.abc import Callable

from daat_locus.core.errors import Unavailable
from daat_locus.providers.access import Access, call

CLIENT_ID = "Iv1.b507a08c87ecfe98"
DEFAULT_API = "https://api.individual.githubcopilot.com"
RENEW_EARLY_SECONDS = 60
SLOW_DOWN_SECONDS = 5
HEADERS = {
    "Editor-Version": "vscode/1.107.0",
    "Editor-Plugin-Version": "copilot-chat/0.35.0",
    "Copilot-Integration-Id": "vscode-chat",
    "User-Agent": "GitHubCopilotChat/0.35.0",
}
LOG_IN = "Log in again with `daat-locus config add-provider`."


def log_in(github: str, show: Callable[[str], None]) -> str:
    status, device = call("POST", f"{github}/login/device/code", data={"client_id": CLIENT_ID, "scope": "read:user"})
    if "device_code" not in device:
        raise Unavailable(f"GitHub would not start a login (HTTP {status}).", "Try again later.")
    show(f"Open {device['verification_uri']} and enter {device['user_code']}")
    interval, deadline = device.get("interval", 5), time.monotonic() + device.get("expires_in", 900)
    form = {"client_id": CLIENT_ID, "device_code": device["device_code"]}
    form["grant_type"] = "urn:ietf:params:oauth:grant-type:device_code"
    while time.monotonic() < deadline:
        time.sleep(interval)
        status, reply = call("POST", f"{github}/login/oauth/access_token", data=form)
        if "access_token" in reply:
            return str(reply["access_token"])
        if reply.get("error") == "slow_down":
            interval += SLOW_DOWN_SECONDS
        elif reply.get("error") != "authorization_pending":
            raise Unavailable(f"GitHub ended the login: {reply.get('error', status)}.", LOG_IN)
    raise Unavailable("The login code expired.", LOG_IN)


class CopilotCredentials:
    def __init__(self, api_url: str, github_token: Callable[[], str]) -> None:
        self._api_url, self._github_token = api_url, github_token
        self._access: Access | None = None
        self._renew_at = 0.0
        self._lock = threading.Lock()

    def current(self, refused: Access | None = None) -> Access:
        with self._lock:
            if self._access is None or self._access == refused or time.time() >= self._renew_at:
                headers = HEADERS | {"Authorization": f"Bearer {self._github_token()}"}
                status, reply = call("GET", f"{self._api_url}/copilot_internal/v2/token", headers)
                if "token" not in reply:
                    detail = reply.get("error_details", {}).get("message", f"HTTP {status}")
                    raise Unavailable(f"GitHub refused a Copilot token: {detail}.", f"Check the subscription. {LOG_IN}")
                self._access = Access(reply.get("endpoints", {}).get("api", DEFAULT_API), reply["token"], HEADERS)
                self._renew_at = reply["expires_at"] - RENEW_EARLY_SECONDS
            return self._access
