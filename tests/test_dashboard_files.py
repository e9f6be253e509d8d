"""The files view, uploads and the links to what a turn made, in a real browser."""

import io
import re

from PIL import Image
from playwright.sync_api import expect

from tests.browser import HOSTILE, in_both_looks, send
from tests.outside import planned, step

pytestmark = in_both_looks


def picked(name, data=b"x"):
    return {"name": name, "mimeType": "text/plain", "buffer": data}


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path().read_bytes()


def pass_on(page, kind, name, text=""):
    """Return whether the page left the event to the browser."""
    event, field = ("DragEvent", "dataTransfer") if kind == "drop" else ("ClipboardEvent", "clipboardData")
    return page.evaluate(
        f"""([name, text]) => {{ const data = new DataTransfer(); data.items.add(new File(["x"], name));
        if (text) data.setData("text/plain", text);
        return document.dispatchEvent(new {event}("{kind}", {{ {field}: data, cancelable: true }})) }}""",
        [name, text],
    )


def test_files_are_browsed_searched_previewed_uploaded_and_downloaded(page, session, workspace):
    (workspace / "R&D #1").mkdir()
    (workspace / "R&D #1/boiler.txt").write_text(f"The pressure valve is behind the panel.\n{HOSTILE}")
    Image.new("RGB", (30, 20)).save(picture := io.BytesIO(), "png")
    page.goto(f"/files?session={session}")
    page.get_by_role("link", name="R&D #1").click()
    page.wait_for_url(re.compile("path=R"))
    page.set_input_files("#picker", picked("照片.png", picture.getvalue()))
    page.get_by_role("link", name="照片.png").click()
    expect(page.locator("img.chart")).to_have_js_property("naturalWidth", 30)
    assert downloaded(page, page.locator("main a[download]")) == (workspace / "R&D #1/照片.png").read_bytes()
    page.locator(".crumbs a").first.click()
    page.fill("[name=q]", "pressure valve")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="boiler.txt").click()
    expect(page.locator("pre.whole")).to_contain_text(HOSTILE)


def test_each_file_of_a_turn_has_a_link_to_the_version_that_it_made(page, daemon, session):
    code = "for n in range(25): write(f'{n:02}.txt', 'first')\nopen('big.bin', 'wb').write(bytes(40 << 20))"
    daemon.approved(session, planned(step("python", code=code)))
    daemon.approved(session, planned(step("append", path="24.txt", text="second")))
    page.get_by_role("link", name=page.words["all_files"].format(count=26)).click()
    assert downloaded(page, page.get_by_role("link", name="24.txt", exact=True)).strip() == b"first"
    assert len(downloaded(page, page.get_by_role("link", name="big.bin", exact=True))) == 40 << 20


def test_files_attach_by_picker_drop_and_paste_but_pasted_cells_stay_text(page, workspace):
    page.set_input_files("#picker", picked("picked.txt"))
    expect(page.locator("#message")).to_have_value("picked.txt ")
    assert pass_on(page, "paste", "image.png", "Al\t1\nBo\t7")
    for kind in ("drop", "paste"):
        pass_on(page, kind, f"{kind}.txt")
        expect(page.locator("#message")).to_have_value(re.compile(f"{kind}.txt $"))
    assert sorted(path.name for path in workspace.iterdir()) == ["drop.txt", "paste.txt", "picked.txt"]


def test_a_message_waits_for_its_upload_and_a_refused_file_holds_up_no_other(visit, daemon, session, workspace):
    page, held = visit(daemon, expected="422"), []
    page.goto(f"/c/{session}")
    page.set_input_files("#picker", [picked("~lock"), picked("after.txt")])
    expect(page.locator("#uploads .refused")).to_contain_text("~lock")
    expect(page.locator("#message")).to_have_value("after.txt ")
    page.route(re.compile("slow.txt"), lambda route: held.append(route))
    page.set_input_files("#picker", picked("slow.txt"))
    expect(page.locator("#uploads progress")).to_be_visible()
    send(page, "look at")
    expect(page.locator("#composer")).to_have_attribute("aria-busy", "true")
    held[0].continue_()
    expect(page.locator(".request")).to_have_text("look at slow.txt")
    assert sorted(path.name for path in workspace.iterdir()) == ["after.txt", "slow.txt"]
