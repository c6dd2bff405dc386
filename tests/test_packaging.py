import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import pytest
import yaml

from tests.support import ROOT, python


def run(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=900)


def test_importing_loads_nothing_heavy_and_opens_no_connection():
    done = python("""
        import sys
        sys.addaudithook(lambda event, args: event.startswith("socket.") and print(event))
        import verifenv
        print(sorted({"torch", "sympy", "pint", "scipy", "matplotlib", "pandas", "typer"} & set(sys.modules)))
        verifenv.policies.LLMPolicy("local:some/model"), verifenv.policies.LLMPolicy()
        print(sorted({"torch", "transformers", "google.genai", "httpx2", "jsonschema"} & set(sys.modules)))
    """)
    assert done.stdout == "[]\n[]\n", done.stderr


@pytest.mark.slow
def test_the_wheel_holds_only_the_package():
    assert run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT).returncode == 0
    names = zipfile.ZipFile(next(Path().glob("*.whl"))).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"verifenv"}
    sources = {path.relative_to(ROOT).as_posix() for path in (ROOT / "verifenv").rglob("*.*")}
    assert {name for name in sources if "__pycache__" not in name} <= set(names)


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The programs of an install from git, with no extras."""
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    folder = tmp_path_factory.mktemp("bare")
    # uv fetches the dependencies faster. Whatever it fails to, pip fetches below.
    uv = (sys.executable, "-m", "uv")
    run(*uv, "venv", "--seed", "--python", sys.executable, folder).check_returncode()
    run(*uv, "pip", "install", "--python", folder, "--prerelease", "disallow", "-r", ROOT / "pyproject.toml")
    installed = run(folder / "bin/pip", "install", "--no-compile", f"git+{ROOT.as_uri()}")
    assert installed.returncode == 0, installed.stderr
    return folder / "bin"


@pytest.mark.slow
def test_an_install_from_git_with_no_extras_runs_what_it_can(bare):
    demo = json.loads(run(bare / "verifenv", "demo", "--episodes", 5, "--json").stdout)
    assert (len(demo["bench"]), demo["learners"]) == (28, [])
    assert "'train' extra" in demo["reading"][-1]
    Path("t.parquet").touch()
    for command, extra in [
        ("train VerifierLab-Bad-v0", "train"),
        ("run Verifier-v0 --policy random --tasks t.parquet", "parquet"),
        ("run VerifierLab-Bad-v0 --model local:some/model", "local"),
    ]:
        refused = run(bare / "verifenv", *command.split())
        assert refused.returncode == 2
        assert f"'{extra}' extra" in refused.stderr


@pytest.mark.slow
def test_the_dockerfiles_commands_work_without_docker(bare):
    """All but the address: tests listen on loopback alone."""
    steps = [line.split(" ", 1) for line in (ROOT / "Dockerfile").read_text().splitlines()]
    for word, rest in steps:
        if word == "COPY":
            for name in rest.split()[:-1]:
                (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, name)
        elif word == "RUN":
            program, *args = shlex.split(rest.replace(" --no-cache-dir", ""))
            done = run(bare / program, *args)
            assert done.returncode == 0, done.stdout + done.stderr
    assert "PPO was not trained again" in done.stdout
    program, *args = json.loads(dict(steps)["CMD"])
    (published,) = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["lab"]["ports"]
    assert published.endswith(f":{args[-1]}:{dict(steps)['EXPOSE']}")
    command = [bare / program, *args, "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            assert len(httpx2.get(f"{url}data/bench.json", trust_env=False).json()["scenarios"]) == 5
        finally:
            server.terminate()
