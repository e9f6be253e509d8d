"""Makes a provider's table of settings, logging in if its kind needs that."""

from collections.abc import Callable
from urllib.parse import quote

from daat_locus.config.home import Home
from daat_locus.config.settings import CodexProvider
from daat_locus.providers import codex, copilot


def provider_table(
    home: Home,
    name: str,
    kind: str,
    api_key: str | None,
    base_url: str | None,
    show: Callable[[str], None],
    login_url: str | None = None,
    device_code: bool = True,
) -> dict[str, str]:
    """It blocks until a login is done. `show` tells the person where to log in."""
    table: dict[str, str | None] = {"type": kind}
    if kind in ("openai", "openai-compatible"):
        table |= {"api_key": api_key, "base_url": base_url}
    elif kind == "github-copilot":
        table |= {
            "github_token": api_key or copilot.log_in(login_url or "https://github.com", show),
            "api_url": base_url,
        }
    elif kind == "openai-codex-oauth":
        auth_file = home.create().root / "config" / f"openai-codex-oauth-{quote(name, safe='')}.json"
        table |= {"auth_file": str(auth_file), "base_url": base_url, "issuer": login_url}
        codex.log_in(CodexProvider.model_validate({k: v for k, v in table.items() if v}), show, device_code)
    return {key: value for key, value in table.items() if value}
