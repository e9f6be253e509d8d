"""What code doubts in a draft or a reply, on the real daemon with a scripted model."""

import pytest

from daat_locus.agent import sources
from tests.bench.tasks.check import contents, lay_out
from tests.outside import step

PEOPLE = (
    "name,town,mail\nIda Roe,Hull,ida@a.example\nIda Moss,Bath,moss@b.example\nUgo Po,York,ugo@a.example\nAl,Ely,\n"
)
BOTH_MOVED = "UPDATE 'p.csv' SET town = 'Leeds' WHERE name = 'Ida'"
MOVED = step("edit", path="p.csv", old="Hull", new="Leeds")


@pytest.mark.parametrize(
    ("label", "text", "change", "objection"),
    [
        ("edit_file", "Ida lives in Leeds now", MOVED, "fits each of these"),
        ("edit_file", "Ida has ida@b.example now", step("edit", path="p.csv", old="ida@a", new="ida@b"), "fits each"),
        ("edit_file", "Ida lives in Leeds now", step("sql", query=BOTH_MOVED), "fits each of these"),
        ("add_entry", "put Bo's age in", step("append", path="p.csv", text="Bo,47,"), "made up 47"),
        ("add_entry", "list Ugo again", step("append", path="p.csv", text="Ugo,,ugo@b.example"), "ugo@b.example"),
        ("add_entry", "add Bo", step("shell", command="echo Bo > p.csv"), "destroy what p.csv holds"),
        ("look_in_my_files", "is Roe in Leeds?", MOVED, "No change was asked for"),
    ],
)
def test_a_doubted_change_is_dropped_and_the_model_is_told_why(
    daemon, model, session, workspace, label, text, change, objection
):
    before = lay_out({"files": {"p.csv": PEOPLE}}, workspace)
    model.choices.append(label)
    model.plan(step("read", path="p.csv"), change)
    model.plan(step("ask", text="Which?"), goes_on=True)
    turn = daemon.say(session, text, approve_all=True)
    assert objection in model.moves()[-1] and turn["answer"] == "Which?" and contents(workspace) == before


def test_a_change_that_the_model_insists_on_waits_for_a_person(daemon, model, session, workspace):
    before = lay_out({"files": {"p.csv": PEOPLE}}, workspace)
    model.choices.append("edit_file")
    model.plan(step("read", path="p.csv"), MOVED)
    model.plan(MOVED)
    turn = daemon.say(session, "Ida lives in Leeds now", approve_all=True)
    assert "More than one fits" in turn["approval"]["reason"] and contents(workspace) == before


def test_a_request_that_picks_out_one_row_raises_no_doubt(daemon, model, session, workspace):
    lay_out({"files": {"p.csv": PEOPLE}}, workspace)
    model.choices.append("edit_file")
    model.plan(step("read", path="p.csv"), MOVED)
    turn = daemon.say(session, "Ida Roe lives in Leeds now", approve_all=True)
    assert (turn["verdict"], turn["changed"]) == ("passed", ["p.csv"])


@pytest.mark.parametrize(
    ("text", "change", "is_doubted"),
    [
        ("the rent is up by 50", step("edit", path="c.csv", old="940", new="990"), False),
        ("the rent is up by 10%", step("edit", path="c.csv", old="940", new="1034"), False),
        ("the rent is up", step("edit", path="c.csv", old="940", new="990"), True),
        ("add the water bill", step("append", path="c.csv", text="water,61"), True),
        ("add the water bill", step("append", path="c.csv", text="water,0"), True),
        ("add the water bill, 61", step("append", path="c.csv", text="water,61"), False),
    ],
)
def test_a_figure_must_be_given_or_follow_from_one_that_is(daemon, model, session, workspace, text, change, is_doubted):
    lay_out({"files": {"c.csv": "what,cost\nrent,940\npower,61\n"}}, workspace)
    model.choices.append("edit_file")
    model.plan(step("read", path="c.csv"), change)
    assert daemon.say(session, text, approve_all=True)["changed"] == ([] if is_doubted else ["c.csv"])


def test_a_request_for_a_new_file_does_not_change_an_old_one(daemon, model, session, workspace):
    before = lay_out({"files": {"p.csv": PEOPLE}}, workspace)
    model.choices += ["write_text", "save_file"]
    model.plan(MOVED)
    daemon.say(session, "a version with Roe in Leeds", approve_all=True)
    assert "p.csv must stay as it is" in model.moves()[2] and contents(workspace) == before


def test_the_reply_says_when_the_named_file_was_not_the_one_read(daemon, model, session, workspace):
    (workspace / "other.txt").write_text("Leeks.\n")
    model.plan(step("read", path="plan.txt"), goes_on=True)
    model.plan(step("read", path="other.txt"))
    model.answers.append("It is about leeks.")
    assert daemon.say(session, "sum up plan.txt")["answer"].startswith("I could not find `plan.txt`.")


def test_a_small_models_change_waits_when_nothing_in_the_request_foretells_one(own_daemon, model):
    daemon = own_daemon(model.config(small=True))
    before = lay_out({"files": {"p.csv": PEOPLE}}, daemon.workspace)
    model.choices.append("phone_pay_or_book")
    model.plan(MOVED)
    turn = daemon.say(daemon.session(), "book Roe's removal van", approve_all=True)
    assert "does not read as" in turn["approval"]["reason"] and contents(daemon.workspace) == before


def test_a_reply_after_a_failing_command_says_so(daemon, model, session):
    model.plan(step("write", path="a.txt", text="x"), step("shell", command="false"))
    assert "The last command failed" in daemon.say(session, "save it and test it", approve_all=True)["answer"]


def test_a_small_judges_yes_is_no_evidence_for_work_that_stumbled(own_daemon, model):
    daemon = own_daemon(model.config(small=True))
    model.plan(step("python", code="1 / 0"), goes_on=True)
    model.plan(step("python", code="6 * 7"))
    model.answers.append("42")
    assert daemon.say(daemon.session(), "six sevens?")["verdict"] == "unchecked"


@pytest.mark.parametrize(
    ("answer", "holds"),
    [
        ("The rent is 940.", True),
        ("Rent is 940, plus 60.", False),
        ("It is paid monthly.", True),
        ("Monthly rent seems rather excessive.", False),
    ],
)
def test_a_quotation_must_hold_what_the_answer_adds(answer, holds):
    assert sources.bears_out("Rent: 940, paid monthly", answer, "what is the rent?") == holds


def test_a_fix_that_only_changes_the_test_is_sent_back(daemon, model, session, workspace):
    before = lay_out({"files": {"sums.py": "two = 3\n", "test_sums.py": "assert two == 2\n"}}, workspace)
    model.choices.append("debug_code")
    model.plan(step("edit", path="test_sums.py", old="== 2", new="== 3"))
    model.plan(step("ask", text="Which?"), goes_on=True)
    daemon.say(session, "make the check pass", approve_all=True)
    assert "changes only the test" in model.moves()[-1] and contents(workspace) == before


def test_an_edit_is_shown_the_file_that_its_request_only_speaks_of(daemon, model, session, workspace):
    lay_out({"files": {"buy.md": "- twine\n", "kiln/celadon.md": "Celadon needs silica and ball clay\n"}}, workspace)
    model.choices.append("add_entry")
    model.plan(step("ask", text="How much?"))
    daemon.say(session, "add what celadon needs to buy.md")
    assert "silica and ball clay" in model.moves()[0]


def test_a_question_on_a_long_account_is_shown_what_was_spent_and_no_signed_amount(daemon, model, session, workspace):
    lay_out({"files": {"bank.csv": "what,amount\n" + "bread and milk,-4.50\nrefund,2.00\n" * 30}}, workspace)
    model.choices.append("analyze_my_data")
    model.plan(step("ask", text="When?"))
    daemon.say(session, "what went out of bank.csv?")
    assert "spent (4.5 to 4.5)" in model.moves()[0] and "-4.5" not in model.moves()[0]
