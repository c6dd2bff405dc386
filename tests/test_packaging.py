import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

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


def test_the_wheel_holds_only_the_package():
    assert run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT).returncode == 0
    names = zipfile.ZipFile(next(Path().glob("*.whl"))).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"verifenv"}
    sources = {path.relative_to(ROOT).as_posix() for path in (ROOT / "verifenv").rglob("*.*")}
    assert {name for name in sources if "__pycache__" not in name} <= set(names)


def test_an_install_from_git_with_no_extras_runs_what_it_can():
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    assert run(sys.executable, "-m", "venv", "bare").returncode == 0
    installed = run("bare/bin/pip", "install", f"git+{ROOT.as_uri()}")
    assert installed.returncode == 0, installed.stderr
    demo = json.loads(run("bare/bin/verifenv", "demo", "--episodes", 5, "--json").stdout)
    assert (len(demo["bench"]), demo["learners"]) == (28, [])
    assert "'train' extra" in demo["reading"][-1]
    Path("t.parquet").touch()
    for command, extra in [
        ("train VerifierLab-Bad-v0", "train"),
        ("run Verifier-v0 --policy random --tasks t.parquet", "parquet"),
        ("run VerifierLab-Bad-v0 --model local:some/model", "local"),
    ]:
        refused = run("bare/bin/verifenv", *command.split())
        assert refused.returncode == 2
        assert f"'{extra}' extra" in refused.stderr
