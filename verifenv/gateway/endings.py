"""Tell from the way in which a reply ended whether it is a whole answer."""

from collections.abc import Collection, Sequence

from verifenv.core import ModelError
from verifenv.gateway.errors import LostReplyError
from verifenv.gateway.records import Completion, Status

SUSPENDED = "PUP_LIMITED_DISABLED"  # Gemini's reason when the account is barred, whatever the prompt

# In lower case: OpenAI's words, those that other servers have for the same, and Gemini's.
_FINISHED = "stop eos eos_token end_turn stop_sequence"
_CUT_OFF = "length model_length max_tokens continuation"
_BLOCKED = """content_filter refusal safety recitation language blocklist prohibited_content spii escalation
    model_armor image_safety image_prohibited_content image_recitation"""
_BROKEN_OFF = "error abort aborted insufficient_system_resource"


def read_ending(reason: str | None) -> tuple[Status, str]:
    """Return the status and the detail for a server's finish reason.

    Any reason that is not listed gives `error`. It is not retried, since it may be the model's own doing, as
    vLLM's "repetition" is, and a second sample would flatter the model.
    """
    if not reason:
        return Status.ERROR, "The server gives no finish reason, so the reply may not be whole."
    if reason == SUSPENDED:
        raise ModelError(f"the key's account is limited or disabled under the use policy ({reason})")
    word = reason.lower()
    if word in _BROKEN_OFF.split():
        raise LostReplyError(f"the server broke the reply off ({reason})")
    if word in _FINISHED.split():
        return Status.OK, ""
    if word in _CUT_OFF.split():
        return Status.CUT_OFF, describe_reason(reason)
    if word in _BLOCKED.split():
        return Status.BLOCKED, describe_reason(reason)
    return Status.ERROR, describe_reason(reason)


def describe_reason(reason: str) -> str:
    """Return a completion's detail for a server's reason."""
    return f"The server's reason is {reason}."


def require_an_answer(
    model: str, replies: Sequence[Completion], usable: Collection[Status] = (Status.OK,)
) -> None:
    """Raise `ModelError` if every reply failed, or that would pass for a model with nothing to say."""
    if replies and not any(reply.status in usable for reply in replies):
        first = f"{replies[0].status}. {replies[0].detail}".rstrip()
        raise ModelError(f"None of the {len(replies)} replies of {model} could be used. The first is {first}")
