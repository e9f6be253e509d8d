"""Passages are found without being told where, by their words and their meaning."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daat_locus.search.splitting import LONGEST, passages
from tests.bench.tasks.check import lay_out
from tests.outside import ScriptedModel, step
from tests.process import DaemonProcess, by_meaning, until

FILLER = "".join(
    f"Clause {number} concerns the upkeep of the stairs and the yard in week {number}. " for number in range(40)
)
FILES = {
    "flat/agreement.txt": f"{FILLER}No animals may be kept without the written consent of the landlord. {FILLER}",
    "car.md": "The motor insurance ends on 17 February.",
    "garden.md": "Plant the tulips in October.",
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    model, folder = ScriptedModel(), tmp_path_factory.mktemp("index")
    with DaemonProcess(folder, model.config(small=True) | by_meaning(), HOME=str(folder)) as daemon:
        yield daemon, model
    model.close()


@pytest.fixture
def shown(daemon, model, workspace):
    """What the model is shown for a question, after its examples."""

    def ask(question, session=None, *choices):
        model.choices += ["look_in_my_files", *choices, "detail"]
        model.received.clear()
        daemon.say(session or daemon.session(workspace), question)
        model.choices.clear()
        return next(each for each in model.received if "tools" in each.body).body["messages"][-1]["content"]

    return ask


@pytest.mark.parametrize("question", ["Am I allowed to have pets?", "Darf ich Haustiere halten?", "我可以养动物吗？"])
def test_a_sentence_is_found_by_its_meaning_and_little_else_is_shown(shown, workspace, question):
    lay_out({"files": FILES}, workspace)
    text = shown(question)
    assert "No animals" in text and "tulips" not in text and len(text) < 1200


def test_the_index_follows_edits_and_holds_nothing_that_is_private_or_gone(daemon, shown, workspace):
    lay_out({"files": FILES | {".env": "motor insurance SECRET", "../outside.md": "motor insurance SECRET"}}, workspace)
    (workspace / "link.md").symlink_to(workspace.parent / "outside.md")
    assert "17 February" in (text := shown("When does the motor insurance end?")) and "SECRET" not in text
    (workspace / "car.md").write_text("The motor insurance ends on 3 March.")
    assert "3 March" in shown("When does the motor insurance end?")
    (workspace / "car.md").unlink()
    assert "3 March" not in shown("When does the motor insurance end?")


def test_an_answer_names_its_file_page_and_quotation(daemon, model, session, workspace):
    shutil.copy(Path(__file__).parent / "fixtures/cases/policy.pdf", workspace)
    model.choices.append("look_in_my_files")
    model.plan(step("read", path="policy.pdf"))
    daemon.say(daemon.session(workspace), "open it")
    first_line = model.moves()[-1].partition("[page 1]\n")[2].partition("\n")[0]
    model.answers.append(f"It says that {first_line.lower()}")
    model.choices.append("look_in_my_files")
    answer = daemon.say(session, "What is in policy.pdf?")["answer"]
    assert f"From `policy.pdf`, page 1: “{first_line}”" in answer


def test_a_large_folder_is_indexed_in_the_background(daemon, shown, workspace):
    for number in range(260):
        (workspace / f"{number}.txt").write_text(f"Delivery {number} came on time.")
    (workspace / "zz.txt").write_text("The spare key is under the flowerpot.")
    shown("hello")
    assert "files to read" in daemon.get("/api/status")["index"]
    until(lambda: daemon.get("/api/status")["index"] == "Up to date.")
    assert "flowerpot" in shown("Wo ist der Ersatzschlüssel?")


def test_notes_and_earlier_talk_are_recalled_by_meaning_until_they_are_deleted(daemon, model, shown, workspace):
    daemon.post_empty("/api/notes", title="memory", text="- the boiler code is 4471\n- Ida lives in Bath")
    assert "4471" in (text := shown("what is the PIN for the heating?")) and "Bath" not in text
    earlier = daemon.session(workspace)
    daemon.say(earlier, "We got a puppy today and named him Biscuit")
    assert "Biscuit" in shown("What did we name the dog?")
    daemon.http.delete(f"/api/sessions/{earlier}")
    assert "Biscuit" not in shown("What was the puppy named?")


def test_a_summary_goes_through_every_page(daemon, model, session, workspace):
    (workspace / "q3.txt").write_text("".join(f"Line {number} of the report says little.\n" for number in range(200)))
    model.choices += ["look_in_my_files", "entire"]
    model.answers += [f"note{letter}" for letter in "ABCD"]
    assert daemon.say(session, "Give me a summary of q3.txt")["status"] == "done"
    read = "\n".join(model.prompts())
    assert all(f"Line {number} of" in read for number in range(200))
    assert (
        all(text in model.moves()[0] for text in ("noteA", "noteD", "Line 199")) and "Line 90 " not in model.moves()[0]
    )


@pytest.mark.parametrize(
    ("working", "verdict"), [("3 * 14 = 42\nResult: 42 eggs", "passed"), ("Result: 17 eggs", "unchecked")]
)
def test_a_word_problem_passes_only_if_a_second_route_agrees(daemon, model, session, working, verdict):
    model.choices.append("calculate")
    model.plan(step("python", code="3 * 14"))
    model.answers += ["42 eggs.", working, "42 eggs."]
    turn = daemon.say(session, "My hens lay 3 eggs a day between them, so how many will I have after 14 days?")
    assert turn["verdict"] == verdict and ("17 eggs" in model.moves()[-1]) == (verdict != "passed")


def test_without_an_embedding_model_words_serve(own_daemon, model):
    daemon = own_daemon(model.config() | {"index": {"embedding_model": "/nowhere.gguf"}})
    lay_out({"files": FILES}, daemon.workspace)
    model.choices.append("look_in_my_files")
    daemon.say(daemon.session(), "Are animals allowed?")
    assert "No animals" in model.moves()[0]
    until(lambda: "words alone" in str(daemon.get("/api/status")["notices"]))


@given(st.lists(st.sampled_from(["word ", "End. ", "3.5 ", "\n", "\n\n", "句。", "x" * 300])).map("".join))
def test_passages_are_short_and_lose_nothing(text):
    found = list(passages(text))
    assert "".join("".join(found).split()) == "".join(text.split()) and all(len(each) <= LONGEST + 2 for each in found)
