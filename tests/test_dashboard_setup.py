"""Setting up without a shell, in a real browser."""

import re
import shutil
import threading
from contextlib import closing

from playwright.sync_api import expect

from tests.bot_api import BotApi
from tests.browser import fill, in_both_looks, press
from tests.outside import Reply, Service
from tests.process import local_model

pytestmark = in_both_looks
CHINESE = re.compile("[\u4e00-\u9fff]")


def is_in_its_language(page, text):
    return bool(CHINESE.search(text)) == bool(CHINESE.search(page.words["save"]))


def save(page, key, value):
    page.fill(f'[id="{key}"]', str(value))
    with page.expect_response("**/api/settings") as response:
        page.keyboard.press("Enter")
    return response.value


def test_a_provider_and_its_model_are_added_tested_made_main_and_removed(visit, own_daemon, model):
    daemon = own_daemon()
    page = visit(daemon)
    page.goto("/models")
    page.click("#add-provider summary")
    fill(page, "#add-provider", name="attic", base_url=model.url, api_key="sk-attic")
    press(page, "add", "#add-provider")
    press(page, "test", "[data-provider=attic]")
    expect(page.locator("#shown code")).to_have_text("scripted")
    assert model.received[-1].headers["authorization"] == "Bearer sk-attic"
    press(page, "close")
    page.click("#add-model summary")
    fill(page, "#add-model", key="big", model_id="scripted")
    page.select_option("#provider-choice", "attic")
    press(page, "add", "#add-model")
    press(page, "make_main", "[data-model=big]")
    press(page, "remove", "[data-model=scripted]")
    expect(page.locator("[data-model=scripted]")).to_have_count(0)
    press(page, "remove", "[data-provider=mock]")
    expect(page.locator("[data-provider=mock]")).to_have_count(0)
    assert daemon.say(daemon.session(), "hi")["answer"] == "Finished."
    assert daemon.get("/api/status")["roles"]["planner"] == "big"


def test_a_models_state_follows_its_calls_and_its_file(visit, own_daemon, model, tiny_model, tmp_path):
    (tmp_path / "m.gguf").write_text("half a download")
    daemon = own_daemon({"models": model.config()["models"] | local_model(tmp_path / "m.gguf")["models"]})
    page = visit(daemon, expected="status of")
    page.goto("/models")
    model.answers.append(Reply({"error": {"message": "out of credit"}}, 400))
    daemon.say(daemon.session(), "hi")
    press(page, "test", "[data-model=local]")
    expect(page.locator("#models .failed")).to_have_count(2)
    assert "out of credit" in (daemon.home / "daemon.log").read_text()
    shutil.copy(tiny_model, tmp_path / "next")
    (tmp_path / "next").rename(tmp_path / "m.gguf")
    daemon.say(daemon.session(), "hi")
    expect(page.locator("#models").get_by_text(page.words["model_ready"], exact=True)).to_have_count(2)


def test_a_pull_is_cancelled_and_tried_again(visit, own_daemon):
    refuses = threading.Event()
    with closing(Service(lambda _: refuses.wait(60) and Reply({}, 403))) as hub:
        page = visit(own_daemon(HF_ENDPOINT=hub.url))
        page.goto("/models")
        page.fill("[name=spec]", "a/b")
        page.keyboard.press("Enter")
        press(page, "cancel", ".pull")
        expect(page.locator(".pull progress")).to_have_count(0)
        press(page, "retry", ".pull")
        expect(page.locator(".pull progress")).to_be_visible()
        refuses.set()
        expect(page.locator(".pull")).to_contain_text(re.compile(r"a/b.*a/b", re.S))
        press(page, "dismiss", ".pull")
        expect(page.locator(".pull")).to_have_count(0)


def test_tokens_are_made_rotated_and_revoked_and_a_phone_pairs_once(visit, own_daemon):
    daemon = own_daemon()
    page = visit(daemon)
    page.goto("/tokens")
    tokens = []
    fill(page, "main", name="laptop")
    for button in ("create", "rotate"):
        press(page, button, "#tokens section:has-text('laptop')" if tokens else "main")
        expect(page.locator("#shown")).to_be_visible()
        tokens.append(page.locator("#shown code").text_content())
        press(page, "close")
    codes = [daemon.http.get("/api/status", headers={"Authorization": f"Bearer {each}"}).status_code for each in tokens]
    assert codes == [401, 200]
    press(page, "pair")
    expect(page.locator("#shown .picture svg")).to_be_visible()
    address = page.locator("#shown code").text_content()
    assert "dl_" not in address
    phone, thief = (visit(daemon, expected="401", logs_in=False) for _ in range(2))
    phone.goto(address)
    expect(phone.locator("#message")).to_be_visible()
    thief.goto(address)
    expect(thief.locator("#toast")).to_be_visible()
    press(page, "close")
    press(page, "revoke", "#tokens section:has-text('paired')")
    expect(phone.locator("[name=token]")).to_be_visible()


def test_settings_are_searched_and_one_that_would_not_hold_is_refused(visit, own_daemon, model):
    daemon = own_daemon({"telegram": {"api_url": model.url, "enabled": False}}, APPROVE_ALL="false")
    page, before = visit(daemon, expected="status of 4"), (daemon.home / "config.toml").read_text()
    page.goto("/settings")
    expect(page.locator("#approve_all")).to_be_disabled()
    assert daemon.http.patch("/api/settings", json={"key": "approve_all", "value": "true"}).status_code == 409
    unusable = {"tls_certificate": "/no/such.pem", "port": model.url.rpartition(":")[2], "workspace": __file__}
    for key, value in unusable.items():
        assert not save(page, f"daemon.{key}", value).ok
        expect(page.locator("#toast.error")).to_be_visible()
        assert is_in_its_language(page, page.locator("#toast").text_content())
    assert (daemon.home / "config.toml").read_text() == before
    page.fill("#filter", "botfather telegram")
    expect(page.locator(".setting:visible")).to_have_count(1)
    assert is_in_its_language(page, page.locator(".setting:visible .muted").text_content())
    save(page, "telegram.bot_token", "1:first")
    page.reload()
    page.type('[id="telegram.bot_token"]', "2:second")
    page.keyboard.press("Enter")
    expect(page.locator("#toast.ok")).to_contain_text(page.words["saved"])
    assert 'bot_token = "2:second"' in (daemon.home / "config.toml").read_text()
    other = "en-US" if CHINESE.search(page.words["save"]) else "zh-CN"
    page.select_option("#locale", other)
    press(page, "save", "[data-key=locale]")
    expect(page.locator("html")).to_have_attribute("lang", other)


def test_a_pairing_request_shows_without_a_reload_and_the_person_is_told(visit, own_daemon):
    with closing(BotApi()) as bot:
        page = visit(own_daemon(bot.config()))
        page.goto("/telegram")
        bot.write(11, "hello")
        expect(page.locator("main")).to_contain_text("<b>User 11")
        press(page, "approve")
        expect(page.get_by_role("button", name=page.words["revoke"])).to_be_visible()
        assert bot.wait_for(11, "approved")


def test_login_goes_on_to_the_link_the_log_opens_at_its_end_and_a_wrong_address_is_a_page(visit, daemon):
    with (daemon.home / "daemon.log").open("a") as log:
        log.write("an old line\n" * 200)
    page = visit(daemon, expected="404|401", logs_in=False)
    page.goto("/logs")
    page.fill("[name=token]", daemon.token)
    page.keyboard.press("Enter")
    expect(page.locator("[data-start]")).to_be_in_viewport()
    for path in ("/nowhere", "/c/gone"):
        page.goto(path)
        expect(page.locator("h1")).to_have_text(page.words["problem"])
        assert is_in_its_language(page, page.locator("main p").text_content())
