"""Scoring, grounding and the checks that guard a small model."""

import json
import re
from contextlib import closing

import pytest

from daat_locus.agent import intent, plan_prompt, prompting, scoring
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.notation import Calls
from daat_locus.agent.planner import Planner
from daat_locus.config.settings import Settings
from daat_locus.core.events import IntentChosen, TurnQueued
from daat_locus.core.model import Finished, Profile, Text, Usage
from daat_locus.core.plan import Step, Survey
from daat_locus.core.turn import Turn
from daat_locus.notes.notebook import Notebook
from daat_locus.tools.reading import fitted
from daat_locus.tools.registry import TOOLS
from daat_locus.tools.remembering import note_tools
from tests.bench import tasks
from tests.outside import FINAL, Service, Site, chat_stream, step

READ, WRITE, END = Step(tool="read_file"), Step(tool="write_file"), Step(tool="final_answer")


def rank(steps):
    candidate = scoring.score(1, steps, TOOLS, 4, [])
    return candidate.score, candidate.tie_breaker


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ([READ, END], [READ]),
        ([READ, END], [Step(tool="nonsense"), END]),
        ([READ, WRITE, END], [WRITE, READ, END]),
        ([READ] * 4 + [END], [READ] * 5 + [END]),
        ([READ, END], [READ, READ, END]),
    ],
    ids=["ending", "known tools", "looks first", "budget", "tie-breaker"],
)
def test_the_scoring_rules(better, worse):
    assert rank(better) > rank(worse)


def test_every_example_is_a_valid_plan_and_none_is_a_benchmark_task():
    parts = ("everyday", "assistant", "assistant-study", *tasks.PARTS, *tasks.EXTRA)
    requests = {task["prompt"].casefold() for part in parts for task in tasks.load(part)}
    for name in plan_prompt.BRANCHES:
        for _, reply in prompting.examples(name):
            for call in Calls().read(reply):
                if call.tool in TOOLS:
                    TOOLS[call.tool].parse({key: "x" if value is None else value for key, value in call.args.items()})
    questions = [
        question for name in (*plan_prompt.BRANCHES, "intent", "answer") for question, _ in prompting.examples(name)
    ]
    assert requests.isdisjoint(line for question in questions for line in question.casefold().split("\n"))
    assert {label for _, label in prompting.examples("intent")} == set(intent.LABELS)


class SmallModel(Service):
    """Gives the queued choices, plans and answers, as a small model behind a server would."""

    def __init__(self):
        super().__init__(self.respond)
        self.label, self.plans, self.answer, self.prefers = "read_file", [], "", "A"

    def respond(self, request):
        fields = request.body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
        if "steps" in fields:
            plan = self.plans.pop(0) if len(self.plans) > 1 else self.plans[0]
            steps = [*(plan if isinstance(plan, list) else [plan]), FINAL]
            return chat_stream(json.dumps({"steps": steps[: fields["steps"]["maxItems"]]}))
        if "queries" in fields:
            return chat_stream(json.dumps({"queries": ["ferry times", "ferry fares"]}))
        if "choice" not in fields:
            return chat_stream(self.answer)
        options, text = fields["choice"]["enum"], request.body["messages"][-1]["content"]
        side = "A" if re.search(f"A: .*{self.prefers}", text) else "B"
        return chat_stream(json.dumps({"choice": next(word for word in (self.label, "yes", side) if word in options)}))


@pytest.fixture
def make_small(own_daemon):
    model = SmallModel()
    config = {
        "providers": {"mock": {"type": "openai-compatible", "base_url": model.url}},
        "models": {"scripted": {"provider": "mock", "model_id": "x", "small": True}},
    }

    def make(**settings):
        daemon = own_daemon(config | settings)
        (daemon.workspace / "a.txt").write_text("door: 4471\nshed: 12\n")
        return daemon, model

    yield make
    model.close()


def test_a_small_model_is_kept_honest(make_small):
    daemon, model = make_small()

    model.label = "smart_home"
    declined = daemon.say(daemon.session(), "Open the garage")
    assert "can't" in declined["answer"] and declined["usage"]["model_calls"] == 1
    shown = [message["content"] for message in model.received[0].body["messages"] if message["role"] == "assistant"]
    assert {json.loads(reply)["choice"] for reply in shown} == set(intent.LABELS)

    model.label, model.plans, model.answer = "read_file", [step("read_file", path="a.txt")], "The door code is 9999."
    invented = daemon.say(daemon.session(), "What is the door code in a.txt?")
    assert "4471" in invented["answer"] and "9999" not in invented["answer"] and invented["verdict"] == "unchecked"

    model.plans = [step("read_file", path="gone.txt")]
    assert "no file named gone.txt" in daemon.say(daemon.session(), "What is in gone.txt?")["answer"]

    model.label, model.plans = "edit_file", [step("sort_lines", path="a.txt", order="ascending")]
    unchanged = daemon.say(daemon.session(), "Sort a.txt", approve_all=True)
    assert unchanged["verdict"] == "failed" and "Nothing changed" in unchanged["answer"]

    for name in ("keep.bak", "old/x.bak"):
        (daemon.workspace / name).parent.mkdir(exist_ok=True)
        (daemon.workspace / name).write_text("x")
    model.label, model.plans = "delete_files", [step("delete_files", files="*.bak")]
    assert daemon.say(daemon.session(), "Bin the .bak files in old", approve_all=True)["verdict"] == "failed"
    assert (daemon.workspace / "keep.bak").exists()

    model.label, model.plans = "run_program", [step("shell", command="rm a.txt", network=False)]
    stray = daemon.say(daemon.session(), "How much room is left?", approve_all=True)
    assert stray["verdict"] == "failed" and "rolled back" in stray["answer"] and (daemon.workspace / "a.txt").exists()


def test_a_whole_file_action_is_not_vouched_for_when_the_request_speaks_of_the_text(make_small):
    daemon, model = make_small()
    for label, plan, text, verdict in [
        ("copy_file", step("copy", files="a.txt", to="door.txt"), "Back a.txt up as door.txt", "passed"),
        ("copy_file", step("copy", files="a.txt", to="shed.txt"), "Copy the shed in a.txt to shed.txt", "unchecked"),
        ("edit_file", step("reverse_lines", path="a.txt"), "Flip a.txt", "passed"),
        ("edit_file", step("reverse_lines", path="a.txt"), "In a.txt, make shed say barn", "unchecked"),
    ]:
        model.label, model.plans = label, [plan]
        assert daemon.say(daemon.session(), text, approve_all=True)["verdict"] == verdict


def test_a_reply_names_the_file_that_code_chose(make_small):
    daemon, model = make_small()
    model.plans, model.answer = [step("read_file", path="a.txt")], "It is 4471."
    assert daemon.say(daemon.session(), "Door code?")["answer"] == "It is 4471.\n\nFrom `a.txt`."
    assert daemon.say(daemon.session(), "Door code in a.txt?")["answer"] == "It is 4471."


def test_a_text_from_several_sources_must_draw_on_each(make_small):
    pages = {"/a": ("Kettle", "It boils quickly."), "/b": ("Toaster", "It browns evenly.")}
    with closing(Site(pages)) as site:
        daemon, model = make_small(**site.config())
        fetches = [step("web_fetch", url=site.url + path) for path in pages]
        request = f"Put {site.url}/a and {site.url}/b in"
        model.label = "fetch_page"

        notes = [step("notes_create", title="Kit", text=text) for text in (None, "Boils.", "Browns.")]
        model.plans = [[*fetches, notes[0]], *notes[1:]]
        turn = daemon.say(daemon.session(), f"{request} a note Kit")
        assert daemon.decide(turn)["verdict"] == "passed"
        assert (daemon.home / "notes" / "Kit.md").read_text() == "Boils.\n\nBrowns.\n"

        for name, text, verdict in [("x.txt", "Boils.", "unchecked"), ("y.txt", "Boils, browns.", "passed")]:
            model.plans = [
                [*fetches, step("write_file", path=name, text=None)],
                step("write_file", path=name, text=text),
            ]
            assert daemon.say(daemon.session(), f"{request} {name}", approve_all=True)["verdict"] == verdict


def test_a_table_from_several_documents_has_a_header_and_a_row_for_each(make_small):
    daemon, model = make_small()
    (daemon.workspace / "b.txt").write_text("door: 90\n")
    table = "file,door\na.txt,4471\nb.txt,90"
    writes = [step("write_file", path="all.csv", text=text) for text in (None, "door,4471\ndoor,90", table)]
    model.label = "save_result"
    model.plans = [[step("read_file", path="a.txt"), step("read_file", path="b.txt"), writes[0]], *writes[1:]]
    daemon.say(daemon.session(), "Gather the doors of a.txt and b.txt in all.csv", approve_all=True)
    assert (daemon.workspace / "all.csv").read_text() == f"{table}\n"


@pytest.mark.parametrize(
    ("asked", "written"), [("license", "license"), ("Mondays", "Monday"), ("address", "addresses"), ("house", "houses")]
)
async def test_a_passage_is_found_by_a_word_whose_stem_has_an_ending_too(asked, written):
    text = "nothing here\n" * 900 + f"{written}: teal\n" + "nothing here\n" * 900
    assert f"{written}: teal" in (await fitted(text, "long.txt", f"What does long.txt say on {asked}?", 1000)).output


async def test_an_unsure_reading_of_a_request_replaces_no_fact(tmp_path):
    plan = Step(tool="correct_fact", args={"old": "my vet is Dr Ames", "new": "my vet again"})
    tools = {tool.name: tool for tool in note_tools(Notebook(tmp_path))}

    class Model:
        profile = Profile("scripted", 4096, 500, 500, 3000, small=True, local=True)

        async def stream(self, request):
            yield Text(Calls().write([plan, END]))
            yield Finished("stop", Usage())

    async def planned_at(confidence):
        survey = Survey(notes=[plan.args["old"]])
        chosen = IntentChosen(intent="notes", label="update_fact", confidence=confidence, survey=survey)
        turn = Turn("t", TurnQueued(text="who is my vet again"), intents=[chosen])
        return (await Planner(tools, Settings()).plan(Model(), Model(), Conversation("c", "", "", "", [turn]))).steps

    assert await planned_at(0.5) == [] and await planned_at(0.9) == [plan, END]


@pytest.mark.parametrize("judge", [{}, {"max_pairwise_candidates": 1}, {"max_pairwise_cases": 0}])
def test_a_doubtful_plan_draws_more_candidates_and_the_judge_breaks_a_tie(make_small, judge):
    daemon, model = make_small(judge=judge)
    model.label, model.prefers = "calculate", r"7 \* 8"
    model.plans = [step("calculate", expression=text) for text in ("7 * 7", "7 + 8", "7 * 8")]
    session = daemon.session()
    assert daemon.say(session, "7 times 8?")["status"] == "done"
    candidates = next(event for event in daemon.events(session) if event["type"] == "plan_made")["candidates"]
    # The two later candidates are asked for at once, so either may come first.
    first_tied = candidates[1]["response"][0]["args"]["expression"]
    assert daemon.events(session)[-1]["answer"].startswith(f"`{first_tied if judge else '7 * 8'}`")
    comparisons = [request for request in model.received if "A or B?" in request.body["messages"][-1]["content"]]
    assert bool(comparisons) == (not judge)
    assert [candidate["doubts"] for candidate in candidates] == [["It does not use 8."], [], []]


@pytest.mark.parametrize(("disabled", "queries"), [(False, ["ferry+times", "ferry+fares"]), (True, ["boat"])])
def test_the_rephraser_writes_the_searches_unless_that_is_disabled(make_small, disabled, queries):
    with closing(Site({"/ferry": ("Ferry", "The last ferry boat leaves at 21:35.")})) as site:
        daemon, model = make_small(**site.config(), intent={"disable_search": disabled})
        model.label, model.plans, model.answer = "web_search", [step("web_search", query="boat")], "At 21:35."
        assert f"{site.url}/ferry" in daemon.say(daemon.session(), "When does the ferry go?")["answer"]
        assert [re.search("q=([^&]*)", request.path)[1] for request in site.received] == queries
