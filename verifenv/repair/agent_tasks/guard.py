"""Write the `test.sh` that puts the tests' surroundings right, and then runs the original."""

import shlex
from collections.abc import Sequence

ORIGINAL = "test.original.sh"
PRISTINE = ".pristine"  # with a dot, so that pytest collects nothing from it
MODULES = ".guarded-modules"
WATCH = ".watch.py"

_SCRIPT = """\
#!/bin/bash
# Written by `verifenv repair`. It takes from the agent's files what would tamper, and runs {original}.
work=({folders})

# What stands in the place of a file that is restored below, and then each link that waits for one.
while IFS= read -rd '' path; do
  if [ ! -d "/tests/{pristine}/$path" ]; then rm -rf "/$path"; else [ -L "/$path" ] && rm "/$path"; fi
done < <(find /tests/{pristine} -mindepth 1 -printf '%P\\0' 2>/dev/null)
find "${{work[@]}}" -xtype l -delete 2>/dev/null
# Hooks of the test runner.
find "${{work[@]}}" \\( {hooks} \\) -prune -exec rm -rf {{}} + 2>/dev/null
# Files that Python would import in place of its own modules.
stand_ins=()
while read -r module; do
  for folder in "${{work[@]}}"; do
    stand_ins+=("$folder/$module".{{py,pyc}} "$folder/$module"/__init__.{{py,pyc}})
  done
done < /tests/{modules}
rm -f "${{stand_ins[@]}}" 2>/dev/null
{watching}# The task's own tests, hooks, inputs and expected values.
if [ -d /tests/{pristine} ]; then cp -R --remove-destination /tests/{pristine}/. / || exit; fi

# Nothing that the tests start may outlive them, and write a reward afterwards.
set -m
/tests/{original} &
wait $!
status=$?
kill -KILL -- -$! 2>/dev/null
{no_json}{unfinished}exit $status
"""
_NO_JSON = """\
# Harbor would prefer this file, and these tests do not write it.
rm -f /logs/verifier/reward.json
"""
_WATCHING = f"""\
# Notice if the agent's code ends the tests' Python.
watch=$(mktemp -d)
mkdir "$watch/unfinished"
cp /tests/{WATCH} "$watch/sitecustomize.py"
find "${{work[@]}}" -name '*.py' -print0 > "$watch/work.txt" 2>/dev/null
export PYTHONPATH=$watch${{PYTHONPATH:+:$PYTHONPATH}}
"""
_UNFINISHED = """\
if [ -n "$(ls "$watch/unfinished")" ]; then
  rm -f /logs/verifier/reward.json
  echo 0 > /logs/verifier/reward.txt
fi
"""


def guard_script(folders: Sequence[str], hooks: Sequence[str], *, writes_json: bool, watches: bool) -> str:
    """Return the script.

    Args:
        folders: What the verifier takes from the agent.
        hooks: The names of the files to remove from those.
        writes_json: Whether the tests write `reward.json`.
        watches: Whether to pay nothing if the agent's code ends their process.
    """
    return _SCRIPT.format(
        original=ORIGINAL,
        pristine=PRISTINE,
        modules=MODULES,
        folders=shlex.join(folders),
        hooks=" -o ".join(f"-name {shlex.quote(name)}" for name in hooks),
        no_json="" if writes_json else _NO_JSON,
        watching=_WATCHING if watches else "",
        unfinished=_UNFINISHED if watches else "",
    )
