"""The agent's shell: one command at a time, with its folder, variables and functions kept in between."""

from shlex import quote

from verifenv.envs.workspace.system import System
from verifenv.sandbox.machines.machine import LostError, Ran

MOST_SHOWN = 16_000  # characters of one command's output
_STATE = "/dev/shm/.shell-state"
_BASH_ONLY = (
    "BASH*|__*|_|COMP_*|DIRSTACK|EPOCH*|EUID|UID|FUNCNAME|GROUPS|HISTCMD|LINENO|PIPESTATUS|PPID|RANDOM"
    "|SRANDOM|SECONDS|SHLVL|SHELLOPTS"
)

# Each command gets a new bash, so that `exit`, a hang or a stray `exec` costs the agent only that command.
# All is on one line, so that bash's messages count the lines of the command alone.
_AROUND_A_COMMAND = " ".join(
    f"""
    __save() {{ local __name IFS=$'\\n'; set +eux;
      for __name in $(compgen -v); do
        case $__name in IFS|{_BASH_ONLY}) ;; *) declare -p "$__name";; esac;
      done;
      declare -f; umask -p; printf 'cd %q\\n' "$PWD"; }};
    __end() {{ __save > {_STATE}; }};
    if [ -s {_STATE} ]; then unset $(compgen -e); . {_STATE}; fi >/dev/null 2>&1;
    trap '{{ __end; }} 2>/dev/null' EXIT;
    eval COMMAND;
    {{ __status=$?; [[ $(trap -p EXIT) = *__end* ]] || __end; exit $__status; }} 2>/dev/null
    """.split()
)


class Terminal:
    """A fresh machine of a task, and a shell in it.

    Attributes:
        machine: The machine.
        commands: Those that were run.
        lost: What ended it, if anything has.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self.machine = system.start_agent()
        self.commands: list[str] = []
        self.lost: LostError | None = None

    def run(self, command: str, seconds: float | None = None) -> str:
        """Run a command, and return what the agent is shown of it."""
        usual = self.system.settings.command_timeout
        seconds = seconds or min(usual, self.system.task.config.agent.timeout_sec or usual)
        self.commands.append(command)
        script = _AROUND_A_COMMAND.replace("COMMAND", quote(command))
        try:
            ran = self.system.agent.run(self.machine, script, seconds, self.system.task.config.agent.user, {})
        except LostError as error:
            self.lost = self.lost or error
            return f"[{self.lost}]"
        return _shown(ran, seconds)


def _shown(ran: Ran, seconds: float) -> str:
    text = ran.output.decode(errors="replace")
    if ran.exceeded == "output":
        return _with_note(text[:MOST_SHOWN], "stopped: it wrote too much")
    if len(text) > MOST_SHOWN:
        half = MOST_SHOWN // 2
        text = f"{text[:half]}\n[{len(text) - MOST_SHOWN:,} characters left out]\n{text[-half:]}"
    if ran.exceeded:
        return _with_note(text, f"stopped: it timed out after {seconds:g} s")
    return _with_note(text, f"exit status {ran.status}") if ran.status else text


def _with_note(text: str, note: str) -> str:
    line_end = "" if text.endswith("\n") or not text else "\n"
    return f"{text}{line_end}[{note}]"
