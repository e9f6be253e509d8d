"""The wheel outside the checkout, the service files and shell completion."""

import plistlib
import shlex
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from daat_locus.cli import service
from tests.conftest import needs
from tests.generated import ROOT
from tests.outside import planned, step
from tests.process import CLI


def test_the_installed_wheel_runs_the_main_job(own_daemon, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    wheel, place = next(tmp_path.glob("*.whl")), tmp_path / "venv"
    sources = [path for name in ("daat_locus", "webui") for path in (ROOT / name).rglob("*.*") if path.suffix != ".pyc"]
    packed = {name.removeprefix("daat_locus/") for name in zipfile.ZipFile(wheel).namelist()}
    assert {str(path.relative_to(ROOT)).removeprefix("daat_locus/") for path in sources} <= packed

    venv.create(place, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", place / "bin" / "python"]
    subprocess.run([*pip, "install", "-q", "--no-deps", "--no-index", wheel], check=True)
    # This lends the dependencies. The link to the checkout is a .pth file among them, which is not followed from here.
    (next(place.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(tmp_path)
    where = subprocess.check_output([place / "bin" / "python", "-c", "import daat_locus; print(daat_locus.__file__)"])
    assert where.startswith(bytes(place))

    daemon = own_daemon(start=False)
    daemon.program = [place / "bin" / "daat-locus"]
    (daemon.workspace / "expenses.csv").write_text("item,amount\ntea,3\nbus,4.5\n")
    request = planned(step("sql", query="SELECT SUM(amount) FROM 'expenses.csv'"))
    turn = daemon.start().say(daemon.session(), request)
    assert turn["verdict"] == "passed" and "7.5" in daemon.http.get(f"/c/{turn['session']}").text
    assert daemon.cli("--version").stdout.strip() in wheel.name


def test_the_systemd_unit_runs_this_installation_on_this_home(own_daemon, tmp_path):
    daemon = own_daemon(
        start=False, XDG_CONFIG_HOME=str(tmp_path), DAAT_LOCUS_NOTES_DIR="/my 100% notes", KEY="hunter2"
    )
    if sys.platform == "darwin":
        pytest.skip("macOS has launchd")
    assert "systemctl --user enable" in daemon.cli("daemon", "install").stdout
    text = (tmp_path / "systemd" / "user" / "daat-locus.service").read_text()
    unit = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    assert shlex.split(unit["ExecStart"]) == service.COMMAND and "hunter2" not in text
    assert {f"DAAT_LOCUS_HOME={daemon.home}", "DAAT_LOCUS_NOTES_DIR=/my 100%% notes"} < {
        *shlex.split(unit["Environment"])
    }


def test_the_launchd_agent_does_too(home):
    agent = plistlib.loads(service.install(home, "darwin")[0].read_bytes())
    assert agent["ProgramArguments"] == service.COMMAND and agent["ProcessType"] == "Interactive"
    assert agent["EnvironmentVariables"]["DAAT_LOCUS_HOME"] == str(home.root)


def test_the_shell_completes_commands():
    typed = {"_DAAT_LOCUS_COMPLETE": "complete_bash", "COMP_WORDS": "daat-locus daemon sta", "COMP_CWORD": "2"}
    assert subprocess.check_output(CLI, env=typed, text=True).split() == ["start", "status"]


@pytest.mark.parametrize(
    ("programs", "asked", "flag", "said"),
    [
        ({}, "", "", "built for the"),
        ({"nvidia-smi": "GPU 0: A", "nvcc": ""}, "", "-DGGML_CUDA=ON", "with CUDA"),
        ({"nvidia-smi": "GPU 0: A"}, "", "", "Install the CUDA toolkit"),
        ({"nvidia-smi": "No devices", "nvcc": ""}, "", "", "built for the"),
        ({"vulkaninfo": "PHYSICAL_DEVICE_TYPE_DISCRETE_GPU"}, "", "", "Install glslc"),
        ({"nvidia-smi": "GPU 0: A", "nvcc": ""}, "vulkan", "-DGGML_VULKAN=ON", "with Vulkan"),
    ],
)
def test_the_build_follows_the_gpu_and_its_toolkit(tmp_path, programs, asked, flag, said):
    for name, output in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\necho {output}")
        (tmp_path / name).chmod(0o755)
    for name in ("grep", "uname"):
        (tmp_path / name).symlink_to(needs(name))
    variables = {"PATH": str(tmp_path), "GPU": asked}
    result = subprocess.run([ROOT / "scripts/gpu-backend"], env=variables, capture_output=True, text=True, check=True)
    assert result.stdout.strip() == flag and said in result.stderr
