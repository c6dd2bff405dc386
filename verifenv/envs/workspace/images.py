"""Find a task's images among those that the engine holds, or build them."""

import hashlib
import shlex
import tempfile
from pathlib import Path

from verifenv.core import InputError
from verifenv.envs.workspace.settings import Settings
from verifenv.sandbox.machines.engine import Engine, Image, find_engine
from verifenv.tasks.harbor.config import Environment
from verifenv.tasks.harbor.files import digest_of
from verifenv.tasks.harbor.images import with_base
from verifenv.tasks.text import decode

_REPOSITORY = "localhost/verifenv-task"
_LONGEST_BUILD = 3_600  # seconds


def image_for(context: Path, environment: Environment, settings: Settings) -> Image:
    """Return the image of a task's `environment` or `tests` folder, and build it if that is allowed.

    Raises:
        InputError: If it is not there, and may not or cannot be built.
    """
    engine = find_engine()
    prebuilt = environment.docker_image
    image = engine.image(prebuilt) if prebuilt else None
    if image is not None:
        return image
    dockerfile = context / "Dockerfile"
    if prebuilt and not (settings.base_image and dockerfile.is_file()):
        recipe, files = f"FROM {prebuilt}\n", ""
    else:
        recipe, files = decode(dockerfile.read_bytes(), "Dockerfile"), digest_of(context)
    base = _base(engine, settings.base_image)
    key = hashlib.sha256(f"{recipe}\0{files}\0{base}".encode()).hexdigest()
    tag = f"{_REPOSITORY}:{key[:32]}"
    image = engine.image(tag)
    if image is not None:
        return image
    if not settings.build:
        raise InputError(
            "Its image is not built. Building runs the task's own code with a network: read its Dockerfile, "
            "then pass --build (build=True)."
        )
    if settings.base_image:
        recipe = with_base(recipe, settings.base_image, lambda name: engine.image(name) is not None)
    return _built(engine, recipe, context, tag, environment, settings)


def _base(engine: Engine, name: str | None) -> str:
    """Return what tells one base image from another, also where a new one has the old name."""
    if name is None:
        return ""
    image = engine.image(name)
    if image is None:
        raise InputError(f"The engine does not hold the base image {name}. Pull or import it first.")
    return image.id


def _built(
    engine: Engine, recipe: str, context: Path, tag: str, environment: Environment, settings: Settings
) -> Image:
    seconds = min(environment.build_timeout_sec, _LONGEST_BUILD)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "Dockerfile")
        file.write_text(recipe, encoding="utf-8")
        folder = context if context.is_dir() else Path(scratch)
        complaint = engine.build(folder, file, tag, shlex.split(settings.build_flags), seconds)
    image = engine.image(tag)
    if image is None:
        cure = "" if settings.base_image else " If its base image cannot be pulled, pass --base-image."
        raise InputError(f"Its image did not build: {complaint}{cure}")
    return image
