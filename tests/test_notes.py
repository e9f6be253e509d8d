"""Memory: notes that the agent and a person both keep."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from daat_locus.core.errors import Invalid
from daat_locus.notes.notebook import Notebook
from tests.outside import planned, step


def test_a_fact_is_recalled_in_a_new_conversation_corrected_and_forgotten(own_daemon, model, tmp_path):
    daemon = own_daemon(DAAT_LOCUS_NOTES_DIR=str(tmp_path / "notes"))

    def do(tool, **args):
        return daemon.say(daemon.session(), planned(step(tool, **args)))["answer"]

    def prompts():
        model.received.clear()
        daemon.say(daemon.session(), "What is the boiler code?")
        return next(each.body["messages"] for each in model.received if "tools" in each.body)

    before = prompts()
    for fact in ("the boiler code is 4471", "Ann is 34", "Ann is 170 cm tall"):
        do("remember", text=fact)
    assert "4471" in prompts()[-1]["content"] and prompts()[:-1] == before[:-1], "the prefix stays as it was"
    assert "replaces" in do("remember", text="the boiler code is 5582", replaces="boiler code")
    assert "5582" in prompts()[-1]["content"] and "4471" not in prompts()[-1]["content"]
    assert "Removed" in do("forget", line="boiler code")
    assert "boiler code is" not in prompts()[-1]["content"]
    do("forget", line="Ann")
    assert (tmp_path / "notes" / "memory.md").read_text() == "- Ann is 34\n- Ann is 170 cm tall\n"
    read = daemon.say(daemon.session(), planned(step("read", path=str(tmp_path / "notes" / "memory.md"))))
    assert [e["outcome"] for e in daemon.events(read["session"]) if "outcome" in e] == ["blocked"]


def test_a_note_saved_on_windows_is_searched_and_keeps_its_form(tmp_path):
    notes, path = Notebook(tmp_path), tmp_path / "House.md"
    assert notes.search("meter", 3) == []
    path.write_bytes("\ufeff# House\r\n\r\n* The meter is in the porch\r\nBins go on Monday".encode())
    (tmp_path / "broken.md").write_bytes(b"meter \xff")
    notes.replace(*notes.search("where is the METER", 3), "The meter is in the loft")
    notes.append("house", "Key: blue")
    assert (
        path.read_bytes()
        == "\ufeff# House\r\n\r\n* The meter is in the loft\r\nBins go on Monday\r\nKey: blue\r\n".encode()
    )


@pytest.mark.parametrize("title", ["../config", ".env", "", "a\nb"])
def test_a_title_cannot_leave_the_folder(tmp_path, title):
    with pytest.raises(Invalid):
        Notebook(tmp_path / "notes").append(title, "x")


def test_an_edit_does_not_overwrite_a_change_made_meanwhile(daemon, session):
    daemon.post_empty("/api/notes", title="Plans", text="paint")
    daemon.say(session, planned(step("remember", note="Plans", text="sand")))
    assert daemon.http.put("/api/notes/Plans", json={"text": "glue", "was": "paint\n"}).status_code == 409
    assert daemon.get("/api/notes?q=sanding")["notes"] == ["Plans"]
    assert daemon.http.delete("/api/notes/Plans").status_code == 204


def test_of_two_writes_with_the_same_was_one_succeeds(daemon):
    daemon.post_empty("/api/notes", title="Race", text="start")

    def write(number):
        return daemon.http.put("/api/notes/Race", json={"text": str(number), "was": "start\n"}).status_code

    with ThreadPoolExecutor(8) as pool:
        codes = list(pool.map(write, range(8)))
    assert sorted(codes) == [204] + [409] * 7 and daemon.get("/api/notes/Race")["text"] == str(codes.index(204))
    daemon.http.delete("/api/notes/Race")


@pytest.mark.parametrize(("query", "title"), [("to do", "To do"), ("bohr", "Haus"), ("cafe", "Places")])
def test_search_finds_titles_parts_of_words_and_accents(tmp_path, query, title):
    notes = Notebook(tmp_path)
    for name, text in {"To do": "- bins", "Haus": "Die Schlagbohrmaschine", "Places": "Café Nord"}.items():
        notes.create(name, text)
    assert notes.titles_with(query) == [title]


def test_a_list_keeps_its_boxes_as_a_note_and_as_a_file_and_milk_is_not_oat_milk(own_daemon):
    daemon, before = own_daemon(), "# Shopping\n* [ ] oat milk\n* [ ] milk\n* [ ] rye\n"
    daemon.post_empty("/api/notes", title="Shopping", text=before)
    (daemon.workspace / "s.md").write_text(before)
    for call in (
        step("forget", line="milk"),
        step("remember", text="eggs", note="Shopping"),
        step("remember", text="[x] rye", replaces="rye"),
        step("edit", path="s.md", old="milk", new=""),
        step("append", path="s.md", text="- eggs"),
        step("edit", path="s.md", old="rye", new="[x] rye"),
    ):
        daemon.approved(daemon.session(), planned(call))
    after = "# Shopping\n* [ ] oat milk\n* [x] rye\n* [ ] eggs\n"
    assert daemon.get("/api/notes/Shopping")["text"] == (daemon.workspace / "s.md").read_text() == after


def test_the_profile_is_in_every_turn_and_a_fact_that_was_never_told_removes_no_other(own_daemon, model):
    daemon = own_daemon()
    daemon.say(daemon.session(), planned(step("remember", text="I am allergic to peanuts", note="profile")))
    daemon.say(daemon.session(), planned(step("remember", text="the boiler code is 4471")))
    daemon.say(daemon.session(), planned(step("forget", line="the garage code")))
    daemon.say(daemon.session(), "Is satay safe?")
    assert "allergic to peanuts" in model.moves()[-1] and "4471" in daemon.get("/api/notes/memory")["text"]


def test_an_opinion_on_a_file_comes_with_what_the_profile_says_of_it(own_daemon, model):
    daemon = own_daemon()
    daemon.post_empty("/api/notes", title="profile", text="- I am allergic to peanuts\n- I live in Leeds\n")
    (daemon.workspace / "satay.md").write_text("300 g tofu\n3 tbsp peanut butter\n")
    model.choices.append("look_in_my_files")
    model.answers.extend(["It looks good, with that tofu. Enjoy your lovely dinner tonight."] * 2)
    answer = daemon.say(daemon.session(), "is satay.md OK for me?")["answer"]
    assert "allergic to peanuts" in answer and "3 tbsp peanut butter" in answer and "Leeds" not in answer
