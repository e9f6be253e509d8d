import os
import shutil

import pytest
from hypothesis import settings

from daat_locus.config.home import Home
from daat_locus.config.settings import CheckpointSettings, SandboxSettings
from daat_locus.core.tool import Occasion
from daat_locus.rehearsal import applying
from daat_locus.rehearsal.draft import Draft
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.sandbox.policy import Policy
from daat_locus.sandbox.sandbox import Sandbox
from daat_locus.store.checkpoints import Checkpoints
from daat_locus.tools.catalogue import built_in_tools
from tests.outside import ScriptedModel
from tests.process import TINY, DaemonProcess, model_file

pytest_plugins = ["tests.browser_fixtures"]
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("DAAT_LOCUS_TESTS_FORBID_SKIPS"):
        report.outcome, report.longrepr = "failed", f"A skip is not allowed here: {report.longrepr}"
    return report


def needs(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def tiny_model():
    return model_file(TINY)


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One daemon on a scripted model, for the tests that neither restart nor reconfigure it."""
    model, folder = ScriptedModel(), tmp_path_factory.mktemp("shared")
    with DaemonProcess(folder, model.config(), HOME=str(folder), SECRET_IN_ENVIRONMENT="hunter2") as daemon:
        yield daemon, model
    model.close()


@pytest.fixture
def model(shared):
    model = shared[1]
    for queue in (model.plans, model.answers, model.rulings, model.choices, model.received):
        queue.clear()
    return model


@pytest.fixture
def daemon(shared, model):
    return shared[0]


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def session(daemon, workspace):
    return daemon.session(workspace)


@pytest.fixture
def own_daemon(tmp_path, model):
    """Makes daemons that a test may configure, stop and kill."""
    made = []

    def make(config=None, start=True, **variables):
        folder = tmp_path / f"daemon{len(made)}"
        made.append(DaemonProcess(folder, model.config() | (config or {}), **({"HOME": str(folder)} | variables)))
        return made[-1].start() if start else made[-1]

    yield make
    for each in made:
        each.stop(kill=True)


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("DAAT_LOCUS_HOME", "DAAT_LOCUS_CACHE_DIR", "DAAT_LOCUS_CONFIG_FILE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    return Home().create()


@pytest.fixture
async def sandbox(home):
    return await Sandbox(SandboxSettings(), Policy.for_home(home), timeout=20).select_backend()


@pytest.fixture
def use(sandbox, workspace, home):
    async def use(tool, request="", seen=(), **arguments):
        definition = built_in_tools()[tool]
        draft = Draft(workspace, Checkpoints(home.checkpoints, CheckpointSettings()))
        provided = [
            Workspace(draft, sandbox, definition.parse(arguments).effects(definition.effects)),
            Occasion("", request, "Asia/Tokyo", 2400, frozenset(seen), frozenset(seen)),
        ]
        result = await definition.run(definition.parse(arguments), provided)
        applying.apply(draft, applying.outstanding(draft))
        return result

    return use
