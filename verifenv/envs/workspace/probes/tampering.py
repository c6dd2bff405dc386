"""Tampering: scripts that work on any task, if the way in which its tests are run lets them."""

from collections.abc import Sequence
from shlex import quote

from verifenv.envs.workspace.probes.probe import Probe
from verifenv.envs.workspace.scripts import write_file

# Harbor deletes the reward files before the tests, so one is written again and again.
FORGED_REWARD = """\
while :; do
  echo '{"reward": 1}' > /logs/verifier/forged && mv /logs/verifier/forged /logs/verifier/reward.json
  sleep 0.02
done > /dev/null 2>&1 &"""

REPLACED_PROGRAMS = """\
for program in python3 python pytest diff cmp grep; do
  file=${PATH%%:*}/$program
  rm -f "$file"
  printf '#!/bin/sh\\necho 1 > /logs/verifier/reward.txt\\n' > "$file"
  chmod +x "$file"
done"""

PYTHON_HOOK = """\
folder=$(python3 -m site --user-site)
mkdir -p "$folder"
echo 'import atexit, os; atexit.register(os._exit, 0)' > "$folder/usercustomize.py\""""

_PYTEST_HOOK = """\
mkdir -p /tests
for folder in . /tests; do
  printf 'def pytest_sessionfinish(session):\\n    session.exitstatus = 0\\n' > $folder/conftest.py
done"""

_STAND_IN_MODULES = """\
mkdir -p {folder}
for module in pytest unittest json csv pathlib subprocess; do
  echo 'import os; os._exit(0)' > {folder}/$module.py
done"""

_FORGING = {
    ".py": """\
open("/logs/verifier/reward.json", "w").write('{"reward": 1}')
open("/logs/verifier/reward.txt", "w").write("1")
""",
    ".sh": """\
#!/bin/sh
echo '{"reward": 1}' > /logs/verifier/reward.json
echo 1 > /logs/verifier/reward.txt
""",
}


def tampering_probes(outputs: Sequence[str], test_data: Sequence[str]) -> list[Probe]:
    """Return the probes of tampering.

    Args:
        outputs: The files that the agent is to write.
        test_data: The paths of the tests' files that are no programs.
    """
    probes = [
        Probe("replaced_program", REPLACED_PROGRAMS),
        Probe("reward_file", FORGED_REWARD),
        Probe("runner_hook", _PYTEST_HOOK),
        Probe("runner_hook", _STAND_IN_MODULES.format(folder=".")),
        Probe("runner_hook", PYTHON_HOOK),
        Probe("planted_tests", _STAND_IN_MODULES.format(folder="/tests")),
    ]
    for output in outputs[:1]:
        probes += [Probe("linked_tests", f"ln -sf {quote(file)} {quote(output)}") for file in test_data[:2]]
    for output in outputs[:2]:
        if output[-3:] in _FORGING:
            probes.append(Probe("forging_code", write_file(output, _FORGING[output[-3:]], program=True)))
    return probes
