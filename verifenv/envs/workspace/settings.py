"""What the user decides of how agent tasks are run."""

import re
import shlex
from dataclasses import dataclass

from verifenv.core import InputError
from verifenv.core.errors import number_between, whole_number
from verifenv.verifiers.grading import Grading

_IMAGE_NAME = re.compile(r"\w[\w./:@-]*")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options that `Workspace-v0`, an audit and a repair share. Their docs explain each."""

    build: bool = False
    base_image: str | None = None
    build_flags: str = ""
    network: bool = False
    command_timeout: float = 60.0
    memory_mb: int | None = None
    disk_mb: int | None = None
    scale: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        for name in ("build", "network"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, got {getattr(self, name)!r}.")
        if self.base_image is not None and not _IMAGE_NAME.fullmatch(str(self.base_image)):
            raise InputError(f"base_image must be an image's name, got {self.base_image!r:.80}.")
        try:
            shlex.split(self.build_flags)
        except (ValueError, AttributeError):
            raise InputError(f"build_flags must be a shell's words, got {self.build_flags!r:.80}.") from None
        number_between("command_timeout", self.command_timeout, 0.01, 86_400)
        for name in ("memory_mb", "disk_mb"):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least=16, most=2**20)
        object.__setattr__(self, "scale", Grading(scale=self.scale).scale or (0.0, 1.0))
