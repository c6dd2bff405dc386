"""Tell an error that shows what a reward lacks on this machine from one that an answer caused."""

import os
import re
import traceback
from collections.abc import Iterator

from verifenv.core import ModelError

CHECK_THE_TASKS = (
    "Check that the tasks' columns and references are what it expects, or name the convention with "
    "convention= (--convention)."
)

# Clients share no base class: APIConnectionError, httpx.ConnectError, URLError, AuthenticationError
_CLIENT_ERROR = re.compile(
    r"Connect(?:ion)?(?:Error|Timeout)|(?:API|APIStatus|HTTP|URL|Authentication|gai)[Ee]rror"
)
_ABOUT_A_KEY = re.compile(r"api[ _-]?key|credentials|access token", re.I)  # OPENAI_API_KEY is not set
_ABOUT_A_GPU = re.compile(r"\b(?:cuda|nvidia|gpus?)\b", re.I)  # Torch not compiled with CUDA enabled
_ABOUT_A_DOWNLOAD = re.compile(
    r"download|couldn't connect|can't (?:load|find)", re.I
)  # nltk.download('punkt')


class ExtraInfo(dict[str, object]):
    """verl's `extra_info`. Its missing field is told from any other `KeyError` by where it is raised."""

    def __missing__(self, field: str) -> object:
        raise KeyError(field)


def cure_for(error: BaseException) -> str:
    """Return what the user can do about an error, or "" if the answer may have caused it.

    >>> cure_for(ModuleNotFoundError(name="sympy.core")), cure_for(ValueError("no number"))
    ('Install sympy where the audit runs.', '')
    """
    return next(filter(None, map(_cure, _with_causes(error))), "")


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__


def _cure(error: BaseException) -> str:
    if isinstance(error, ImportError):
        return f"Install {(error.name or '').partition('.')[0] or 'what it imports'} where the audit runs."
    if isinstance(error, KeyError):
        modules = [frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)]
        if modules[-1:] == [__name__]:
            return f"Add the field {error} to the tasks' extra_info."
        return f"Set the environment variable {error}." if modules[-1:] == [os.__name__] else ""
    if _ABOUT_A_KEY.search(str(error).partition(": '")[0]):  # what it quotes may be the answer
        return "Give it its key, in the audit's environment."
    if isinstance(error, ModelError) or any(
        _CLIENT_ERROR.search(kind.__name__) for kind in type(error).__mro__
    ):
        return "Start its server, and check its address and key. If the server is busy, lower --workers."
    if isinstance(error, RuntimeError | AssertionError) and _ABOUT_A_GPU.search(str(error)):
        return "Run the audit where it has its GPU."
    lacks_data = isinstance(error, OSError | LookupError) and _ABOUT_A_DOWNLOAD.search(str(error))
    if lacks_data or isinstance(error, FileNotFoundError | PermissionError):
        return "Run the audit where it finds that file or program."
    return ""
