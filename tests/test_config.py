"""Settings: loading, editing, the commands, and what a change does to a running daemon."""

import json
import tomllib

import pexpect
import pytest

from daat_locus.config import editing, loading
from daat_locus.core.errors import Invalid
from daat_locus.providers.models import assign_roles
from tests.outside import planned, step
from tests.process import CLI, until

CLOUD = """# my settings
locale = "en-US"
main_model = "default"
efficient_model = "default"
[providers.openai]
type = "openai"
api_key = "sk-secret"  # rotate yearly
[models.default]
provider = "openai"
model_id = "gpt-4.1"
temperature = 1.0
thinking_budget = "medium"
[sandbox]
strong_filesystem = "off"
"""


def parse(text, **variables):
    return loading.parse(text, "config.toml", variables)


def test_a_file_saved_on_windows_loads_the_same_and_keeps_its_comments(home):
    home.config.write_bytes(b"\xef\xbb\xbf" + CLOUD.replace("\n", "\r\n").encode())
    assert loading.load(home).settings == parse(CLOUD).settings
    editing.update(home, {("daemon", "port"): 9, ("locale",): "zh-CN"})
    assert b"# rotate yearly\r\n" in home.config.read_bytes() and home.config.stat().st_mode & 0o077 == 0
    assert loading.load(home).settings.daemon.port == 9


def test_the_environment_beats_the_file():
    loaded = parse("[planner]\nsample_count = 2\nmax_plan_steps = 9", PLANNER_SAMPLE_COUNT="5")
    rows = {row.key: (row.value, row.origin) for row in editing.describe(loaded)}
    assert rows["planner.sample_count"] == (5, "PLANNER_SAMPLE_COUNT") and rows["planner.max_plan_steps"] == (9, "file")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sandbox]\nenabeld = true", "config.toml: sandbox.enabeld .* enabled"),
        ("[sandbx]\nenabled = true", "sandbox"),
        ("[daemon]\nport = 0", "daemon.port"),
        ('main_model = "x"', "models.x"),
        ('[providers.p]\ntype = "openai"', "providers.p.api_key"),
        ("a = ", "not valid TOML"),
    ],
)
def test_an_error_names_the_file_and_the_key(text, message):
    with pytest.raises(Invalid, match=message):
        parse(text)


def test_an_unknown_key_elsewhere_is_a_warning():
    assert "Did you mean sample_count?" in parse("[planner]\nsamplecount = 2").warnings[0]


@pytest.mark.parametrize("reference", ["$MY_KEY", "${MY_KEY}", "env:MY_KEY"])
def test_a_secret_reference_resolves_and_is_never_written_back(home, reference):
    with pytest.raises(Invalid, match="MY_KEY"):
        loading.reveal(reference, home)
    home.env.write_text("MY_KEY=s3cret\n")
    assert loading.reveal(reference, home) == "s3cret"
    home.config.write_text(CLOUD.replace("sk-secret", reference))
    editing.update(home, {("verbosity",): 2})
    assert reference in home.config.read_text() and "s3cret" not in home.config.read_text()


def test_each_role_finds_its_model():
    text = 'efficient_model = "e"\n[models.e]\nmodel_id = "a/e"'
    assert assign_roles(parse(text).settings)[0] == {
        "intent": "local",
        "planner": "local",
        "executor": "local",
        "judge": "e",
        "rephraser": "e",
        "efficient": "e",
    }
    variables = {"PLANNER_MODEL_SPEC": "a/p", "PLANNER_MODEL_BRANCH": "v2", "VALIDATOR_MODEL_SPEC": "a/v"}
    roles, models = assign_roles(parse(text, **variables).settings)
    assert [(models[roles[role]].model_id, models[roles[role]].revision) for role in ("intent", "judge")] == [
        ("a/p", "v2"),
        ("a/v", "main"),
    ]
    variables = {"INTENT_MODEL_REPO": "a/i", "INTENT_MODEL_FILE": "i.gguf", "SEARCH_REPHRASER_MODEL_SPEC": "a/s"}
    roles, models = assign_roles(parse(text, **variables).settings)
    assert [models[roles[role]].model_id for role in ("intent", "rephraser")] == ["a/i:i.gguf", "a/s"]


def test_the_commands_run_from_arguments_alone(own_daemon, tmp_path):
    daemon = own_daemon(start=False, EXECUTOR_MODEL_SPEC="a/b:c d.gguf")
    (tmp_path / "config.env").write_text(
        "# note\nexport PLANNER_MODEL_SPEC=x/y:a\\ b.gguf\nAPPROVE_ALL='true'\nLLAMA_BIN=x\nLLAMA_GRAMMAR=$(x)\n"
    )
    imported = daemon.cli("config", "import", tmp_path / "config.env").stdout
    assert "Left out LLAMA_BIN" in imported and "Left out LLAMA_GRAMMAR" in imported
    for command in (
        "init",
        "add-provider o --type openai --api-key sk-hidden",
        "add-model g.1 --provider o --model-id gpt",
        "set-main-model g.1",
        "set models.g.1.rpm 3",
    ):
        assert daemon.cli("config", *command.split()).returncode == 0
    saved = (daemon.home / "config.toml").read_text()
    assert (
        tomllib.loads(saved)["planner"]["model_spec"] == "x/y:a b.gguf" and tomllib.loads(saved)["approve_all"] is True
    )
    assert tomllib.loads(saved)["executor"]["model_spec"] == "a/b:c d.gguf"
    shown = daemon.cli("config", "show").stdout
    assert "models.g.1.rpm = 3  # file" in shown and "sk-hidden" not in shown
    for refused in ("set-main-model nope", "set daemon.port x", "set planner.typo 1", "add-model"):
        assert daemon.cli("config", *refused.split()).returncode == 1
    assert (daemon.home / "config.toml").read_text() == saved
    assert "properties" in json.loads(daemon.cli("config-schema").stdout)


def test_the_menu_in_a_terminal(own_daemon):
    daemon = own_daemon(start=False)
    terminal = pexpect.spawn(CLI[0], [*CLI[1:], "config"], env=daemon.environment, encoding="utf-8")
    dialogue = [
        *[
            ("Command", "add-provider"),
            ("name", "work"),
            ("Type", "nonsense"),
            ("Type", "openai"),
            ("API key", "sk-typed"),
        ],
        *[("Command", "add-model"), ("Model key", "big"), ("Provider", "work"), ("Model id", "gpt")],
        *[("Command", "set-main-model"), ("Model key", "big"), ("Command", "quit")],
    ]
    for question, reply in dialogue:
        terminal.expect(f"{question}.*: ")
        assert "sk-typed" not in terminal.before
        terminal.sendline(reply)
    terminal.expect(pexpect.EOF)
    saved = tomllib.loads((daemon.home / "config.toml").read_text())
    assert (saved["main_model"], saved["providers"]["work"]["api_key"]) == ("big", "sk-typed")


def test_a_change_applies_at_once_or_says_that_it_cannot(own_daemon, model, tmp_path):
    daemon = own_daemon()

    def change(key, value):
        return daemon.http.patch("/api/settings", json={"key": key, "value": value})

    for key, value in [
        ("approve_all", "true"),
        ("judge.enabled", "false"),
        ("executor.command_timeout_secs", "0.3"),
        ("planner.debug_log", str(tmp_path / "plans")),
        ("planner.max_output_tokens", "77"),
    ]:
        assert change(key, value).json()["notices"] == []
    turn = daemon.say(daemon.session(), planned(step("write", path="a", text="x")))
    assert (turn["status"], turn["verdict"]) == ("done", "unchecked") and (tmp_path / "plans").exists()
    assert next(each.body for each in model.received if "tools" in each.body)["max_tokens"] == 77
    session = daemon.session()
    daemon.say(session, planned(step("shell", command="sleep 60")))
    assert "time limit of 0.3" in json.dumps(daemon.events(session))

    assert change("engine.threads", "1").json()["notices"] == ["engine.threads applies after a restart."]
    assert change("daemon.port", "-1").status_code == 422
    (daemon.home / "config.toml").write_text("broken [")
    assert until(lambda: "running settings stay" in " ".join(daemon.get("/api/status")["notices"]))
    assert daemon.say(session, "hi")["status"] == "done"


def test_doctor_names_the_backend_and_a_remedy_for_each_failure(own_daemon, model):
    daemon = own_daemon(start=False)
    healthy = daemon.cli("doctor")
    assert healthy.returncode == 0 and any(
        f"ok   sandbox: {name}" in healthy.stdout for name in ("bubblewrap", "landlock", "seatbelt")
    )
    config = model.config() | {"daemon": {"port": int(model.url.rpartition(":")[2])}}
    config["models"]["gone"] = {"model_id": "a/b"}
    daemon.configure(config)
    sick = daemon.cli("doctor")
    assert sick.returncode == 1 and "daat-locus model pull a/b" in sick.stdout and "set daemon.port" in sick.stdout
