"""`daat-locus model test`, on a scripted model."""

import json
from urllib.parse import urljoin

from playwright.sync_api import expect

from daat_locus.trial import tasks
from tests.outside import step


def test_a_task_is_right_only_with_its_result_and_no_other_change(tmp_path):
    chosen = tasks.load()
    chosen.lay_out(tmp_path)
    assert not any(chosen.is_right(task, "Done.", tmp_path) for task in chosen.tasks)
    assert chosen.is_right(chosen.tasks[0], "At 90,000 km.", tmp_path)
    (tmp_path / "packing.md").unlink()
    assert not chosen.is_right(chosen.tasks[0], "At 90,000 km.", tmp_path)


def test_the_command_counts_right_and_wrongly_passed_tasks_and_leaves_nothing(own_daemon, model):
    daemon = own_daemon()
    model.answers.extend(["A", "A story.", "At 90,000 km."])
    model.plan(step("read", path="car/service.txt"))
    for _ in range(3):
        model.plan(step("append", path="packing.md", text="- spoon"))
    trial = json.loads(daemon.cli("model", "test", "--json").stdout)
    assert [each["right"] for each in trial["outcomes"]] == [True] + [False] * 7
    assert trial["right"] == 1 and trial["wrongly_passed"] >= 1 and trial["written_per_second"] > 0
    assert daemon.get("/api/sessions")["sessions"] == [] and not any(daemon.workspace.iterdir())
    assert "0 of 8 right" in daemon.cli("model", "test").stdout
    assert "There is no model 'nope'" in daemon.cli("model", "test", "nope").stderr


def test_the_models_page_runs_it(visit, own_daemon):
    page = visit(own_daemon())
    page.goto(urljoin(page.url, "/models"))
    page.click("[data-api='POST /api/trial'] button")
    expect(page.locator(".trial .tag")).to_have_count(8)
