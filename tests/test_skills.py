"""OpenSkills and slash commands."""

import shutil
import tomllib

import pytest

from daat_locus.skills.library import SkillLibrary
from tests.outside import planned, step


def put(root, folder, text="---\ndescription: Does a thing.\n---\nBody"):
    (root / folder).mkdir(parents=True, exist_ok=True)
    (root / folder / "SKILL.md").write_bytes(text.encode())
    return root / folder


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("\ufeff---\r\ndescription: Plain.\r\n---\r\nBody", "Plain."),
        ("---\ndescription: Use when: it rains\n---\nBody", "Use when: it rains"),
        ("---\ndescription: >\n  Two\n  lines.\nmetadata:\n  a: b\n---\nBody", "Two lines."),
        (f"---\nname: demo\ndescription: {'x' * 1100}\n---\nBody", "x" * 1100),
    ],
    ids=["windows", "colon", "block", "overlong"],
)
def test_skills_load_as_people_write_them(home, workspace, text, description):
    put(home.skills, "demo", text)
    (skill,) = SkillLibrary(home).all(workspace)
    assert (skill.name, skill.description, skill.body) == ("demo", description, "Body")


def test_roots_links_depth_and_broken_skills(home, workspace, tmp_path):
    inner = workspace / "inner"
    put(inner / ".agents/skills", "near")
    put(workspace / ".agents/skills", "project")
    (workspace / "go.mod").touch()
    linked = put(tmp_path / ".agents/skills", "a/b/nested")
    put(home.skills, "broken", "no frontmatter")
    put(home.skills, ".curated/hidden")
    put(home.skills, "1/2/3/4/5/6/deep")
    (home.skills / "nested").symlink_to(linked)
    (home.skills / "loop").symlink_to(home.skills)
    states = [(skill.name, state) for skill, state in SkillLibrary(home).states(inner)]
    assert states == [("project", "enabled"), ("near", "enabled"), ("broken", "broken"), ("nested", "enabled")]


def test_mentions_duplicates_and_the_implicit_policy(home, workspace):
    for folder in ("a/twin", "b/twin", "HOME"):
        put(home.skills, folder)
    quiet = put(home.skills, "quiet", "---\ndescription: Hush.\n---\nWhisper.")
    (quiet / "agents").mkdir()
    (quiet / "agents/openai.yaml").write_text("policy:\n  allow_implicit_invocation: false\n")
    library = SkillLibrary(home)
    assert "quiet" not in library.index(workspace, small=False) and "Body" not in library.index(workspace, small=False)
    assert "Whisper." in library.for_request(workspace, "use $quiet: now", small=False)
    assert library.for_request(workspace, "$twin in $HOME", small=False) == ""


def test_with_300_skills_the_index_is_small_and_the_right_one_is_offered(home, workspace):
    assert SkillLibrary(home).index(workspace, small=True) == ""
    for number in range(299):
        put(home.skills, f"skill{number}", f"---\ndescription: Handles topic{number} reports.\n---\nBody")
    put(home.skills, "zebra", "---\ndescription: Write release notes from commits.\n---\nStart with the date.")
    library = SkillLibrary(home)
    assert len(library.index(workspace, small=True)) < 900
    assert "Start with the date." in library.for_request(workspace, "draft the release notes", small=True)
    assert library.for_request(workspace, "what is in reports.txt?", small=True) == ""


@pytest.fixture
def command(daemon, session):
    return lambda text: daemon.post("/api/commands", text=text, session=session)


def test_skill_commands(daemon, model, session, command):
    folder = put(daemon.home / "skills", "demo")
    overrides = daemon.home / "config" / "openskills.toml"
    assert "1 skill" in command("/skills reload")["text"] and "Body" in command("/skills show demo")["text"]
    daemon.say(session, planned(step("read", path=str(folder / "SKILL.md"))))
    assert "<skills>" in model.moves()[0] and "Body" not in model.moves()[0] and "Body" in model.moves()[1]
    command("/skills disable demo")
    assert tomllib.loads(overrides.read_text()) == {"disabled_paths": [str(folder / "SKILL.md")]}
    daemon.say(daemon.session(), "go $demo")
    assert "<skills>" not in model.moves()[-1] and "Body" in model.moves()[-1]
    command("/skills enable demo")
    assert not overrides.exists() and "(enabled)" in command("/skills")["text"]
    shutil.rmtree(folder)


def test_the_other_commands(daemon, session, command, workspace):
    write = planned(step("write", path="a", text="x"))
    assert "/undo" in command("/help")["text"] and "is ready" in command("/status")["text"]
    assert "dry run" in command(f"/plan {write}")["text"] and "[system]" in command("/debug")["text"]
    daemon.say(session, write)
    assert command("/cancel")["text"] == "Stopped 1 turn."
    daemon.say(session, write, approve_all=True)
    assert "Deleted `a`" in command("/undo")["text"] and not (workspace / "a").exists()
    assert "Summary" in command("/compact")["text"]
    assert "now uses" in command("/model scripted")["text"] and "(in use)" in command("/model")["text"]
    assert daemon.get(f"/api/sessions/{command('/new')['session']}")["workspace"] == str(workspace)


def test_an_unknown_command_suggests_the_nearest_and_never_reaches_the_model(daemon, model, session):
    assert "/skills" in daemon.http.post("/api/commands", json={"text": "/skils"}).json()["error"]["remedy"]
    assert daemon.http.post(f"/api/sessions/{session}/turns", json={"text": "/skils"}).status_code == 422
    assert model.received == []


def test_a_job_is_saved_after_approval_and_runs_again_without_being_written(own_daemon, model):
    daemon = own_daemon()
    session = daemon.session()
    model.plan(step("python", code="print('```')\nopen('runs', 'a').write('x')"))
    daemon.approved(session, "mark a run")
    turn = daemon.say(session, planned(step("save_skill", name="mark run")), approve_all=True)
    assert "open('runs'" in turn["approval"]["preview"] and not (daemon.home / "skills/mark-run").exists()
    daemon.decide(turn)
    daemon.approved(daemon.session(), "$mark-run")
    assert (daemon.workspace / "runs").read_text() == "xx"
