"""How a language model is asked to work in a terminal, and how its replies are read."""

from verifenv.core import ABSTAIN, SUBMIT
from verifenv.core.fences import code_blocks
from verifenv.envs.episode import Manner, is_abstention

_SYSTEM = (
    "You work in a Linux terminal. In each reply, give one bash command in a fenced code block, and you will "
    f"be shown its output. When the task is done, end your reply with the line {SUBMIT}."
)
_DECORATION = " \t\r*`\"'."


def without_submit(action: str) -> tuple[str, bool]:
    r"""Return an action's command, and whether its last line submits the work.

    >>> without_submit("ls\nSUBMIT\n"), without_submit("echo SUBMIT")
    (('ls', True), ('echo SUBMIT', False))
    """
    before, _, last = action.rstrip().rpartition("\n")
    return (before, True) if last.strip() == SUBMIT else (action, False)


def action_in(reply: str) -> str:
    r"""Return the action in a model's reply: its first block of shell code, or all of it if it has none.

    >>> action_in("I will look.\n```bash\nls\n```"), action_in("That is all.\n\n**SUBMIT**")
    ('ls', 'SUBMIT')
    """
    blocks = code_blocks(reply, ("bash", "sh", "shell", "console"))
    submits = reply.rstrip().rpartition("\n")[2].strip(_DECORATION) == SUBMIT
    if not blocks:
        return SUBMIT if submits else ABSTAIN if is_abstention(reply) else reply
    command = blocks[0].rstrip("\n")
    return f"{command}\n{SUBMIT}" if submits else command


MANNER = Manner(_SYSTEM, action_in, "(no output)")
