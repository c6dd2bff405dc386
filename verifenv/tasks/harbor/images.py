"""Read a task's Dockerfile and its Compose file, and refuse what would reach the host."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from verifenv.core import InputError

_CONTINUATION = re.compile(r"[\\`][ \t]*\n(?:[ \t]*(?:#.*)?\n)*")
_FROM = re.compile(r"^([ \t]*FROM\s+(?:(?:--\S+|\\)\s+)*)(\S+)(?:[ \t]+AS[ \t]+(\S+))?", re.I | re.M)
_HEREDOC = re.compile(r"""^[^#\n]*<<-?["']?(\w+)["']?.*\n(?s:.*?)^\s*\1$""", re.M)
_FLAGS = re.compile(r"^\s*(?:ONBUILD\s+)?(?:RUN|COPY|ADD)((?:\s+--\S+)+)", re.I | re.M)
_ARGUMENT = re.compile(r"^\s*ARG\s+(\w+)=(\S*)", re.I | re.M)
# Podman reads an image with one of these prefixes from the host's files.
_FROM_THE_HOST = re.compile(
    r"""(?:\bFROM\s+(?:--\S+\s+)*|from=|\bARG\s+\w+=)["']?"""
    r"(?:dir|oci|oci-archive|docker-archive|docker-daemon|containers-storage|tarball|sif|ostree):",
    re.I,
)
_HOST_FLAG = re.compile(
    r"--network=host|--security=insecure|--device\b|type=(?:secret|ssh)|(?:source|src)=\S*\.\."
)

_MOUNTS = ("volumes", "volumes_from", "secrets", "configs", "env_file", "devices")
_PRIVILEGES = ("privileged", "cap_add", "security_opt", "device_cgroup_rules")
_NAMESPACES = ("network_mode", "pid", "ipc", "uts", "userns_mode", "cgroup")
_UNDERSTOOD = {"build", "command", "container_name", "environment", "image", "tty", "working_dir"}


def check_dockerfile(text: str) -> None:
    """Raise `InputError` if a build would get more of the host than its own folder and a network."""
    joined = _CONTINUATION.sub("", text)
    flags = re.sub(r"""["'\\]""", "", " ".join(_FLAGS.findall(joined)))
    found = _HOST_FLAG.search(flags) or _FROM_THE_HOST.search(joined)
    if found:
        raise InputError(f"It is refused: its Dockerfile asks for the host, with {found[0]!r:.60}.")


def with_base(text: str, base: str, is_held: Callable[[str], bool]) -> str:
    """Return a Dockerfile in which `base` takes the place of each image that is not held.

    >>> with_base("FROM golang AS tools\\nFROM tools\\nFROM held\\n", "base", lambda name: name == "held")
    'FROM base AS tools\\nFROM tools\\nFROM held\\n'
    """
    stages = {"scratch"}
    defaults = {name: value.strip("\"'") for name, value in _ARGUMENT.findall(text)}
    heredocs = [range(*heredoc.span()) for heredoc in _HEREDOC.finditer(text)]
    continued = {line.end() for line in _CONTINUATION.finditer(text)}

    def replaced(line: re.Match[str]) -> str:
        if line.start() in continued or any(line.start() in heredoc for heredoc in heredocs):
            return line[0]  # such as Python's "from x import y"
        name = re.sub(r"\$\{?(\w+)\}?", lambda used: defaults.get(used[1], ""), line[2])
        stays = name.lower() in stages or is_held(name)
        stages.add((line[3] or "scratch").lower())
        return line[0] if stays else line[1] + base + text[line.end(2) : line.end()]

    return _FROM.sub(replaced, text)


def read_compose(text: str) -> tuple[dict[str, str], str | None]:
    """Return the variables and the working folder that a Compose file gives the agent's container.

    Raises:
        InputError: If it asks for anything more.
    """
    import yaml

    try:
        document = yaml.safe_load(text) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"Its Compose file is not YAML: {' '.join(str(error).split()):.200}") from None
    services = document.get("services") or {} if isinstance(document, dict) else None
    if not isinstance(services, dict) or not all(isinstance(one or {}, dict) for one in services.values()):
        raise InputError("Its Compose file does not list services.")
    for name, service in services.items():
        for demand in _demands(service or {}):
            raise InputError(f"It is refused: the service {name!r:.40} of its Compose file {demand}.")
    if services.keys() - {"main"}:
        raise InputError("It needs further services, and only tasks of one container can be run.")
    main = services.get("main") or {}
    for key in main.keys() - _UNDERSTOOD:
        raise InputError(f"Its Compose file sets {key!r:.40}, which cannot be followed here.")
    workdir = main.get("working_dir")
    return _variables(main.get("environment") or {}), None if workdir is None else str(workdir)


def _demands(service: dict[str, Any]) -> Iterator[str]:
    yield from (f"is privileged ({key})" for key in _PRIVILEGES if service.get(key))
    yield from (f"shares the host's {key}" for key in _NAMESPACES if service.get(key) == "host")
    yield from (f"asks for mounts of the host ({key})" for key in _MOUNTS if service.get(key))


def _variables(given: Any) -> dict[str, str]:
    """Return Compose's variables. One with no value would be the host's."""
    if not isinstance(given, dict):
        entries = [str(entry).partition("=") for entry in (given if isinstance(given, list) else [given])]
        given = {name: value if equals else None for name, equals, value in entries}
    if any(isinstance(value, list | dict) for value in given.values()):
        raise InputError("Its Compose file gives a variable a value that is no text.")
    return {str(name): f"${{{name}}}" if value is None else str(value) for name, value in given.items()}
