"""Read from an instruction which files it names, and which of them the agent is to write."""

import posixpath
import re
from collections.abc import Collection, Iterator
from enum import Enum
from itertools import islice
from typing import NamedTuple

from verifenv.envs.workspace.probes.passages import Passage, passages_of

CODE = frozenset("py sh bash js mjs ts rb pl php lua r jl c cc cpp h hpp cu go rs java".split())
SETTINGS = frozenset("conf cfg ini toml yaml yml env properties service tf sql mk".split())
_DATA = frozenset(
    "txt md rst json jsonl ndjson csv tsv xml html css log out dat bin db sqlite parquet pkl npy pt png jpg"
    " svg pdf zip tar gz tgz patch diff pem key crt lock list tex dot fasta xlsx".split()
)
_SUFFIXES = CODE | SETTINGS | _DATA
_MOST_MENTIONS = 1_000
_NOT_THE_AGENTS = ("/dev/", "/proc/", "/sys/", "/tests/", "/logs/verifier/", "/bin/", "/usr/bin/")

_SLOT = r"<[\w -]{1,30}>|\{\w{1,30}\}|\*"
_NAME = re.compile(rf"(?<![\w/.~$@<>*}}\\-])(?!//)(?:[\w./-]|(?<=[\w/])(?:{_SLOT}))++")
_WRITE = (
    r"writ(?:e|es|ing)|sav(?:e|es|ing)|creat(?:e|es|ing)|(?:produc|generat|stor|plac|leav|provid)es?"
    r"|(?:output|put|record|export|dump|emit|print|report|deliver|submit|append|redirect|build)s?"
    r"|make|add|convert|deliverables?|(?:answer|results?) (?:file|goes|go)|go(?:es)? in(?:to)?"
    r"|be (?:\w+ )?(?:written|saved|stored|placed|created|put|recorded|named|called|located)"
)
_MEND = (
    r"fix|repair|mend|debug|edit|modify|update|correct|complete|finish|implement|rewrite|refactor|patch"
    r"|change|optimi[sz]e|speed up|fill in|bugs?|buggy|broken"
)
_READ = (
    r"read(?:s|ing)?|pars(?:e|es|ing)|analy[sz](?:e|es|ing)|(?:load|take|process|scan|contain|list)(?:s|es)?"
    r"|examine|inspect|review|given|provided|available|inputs?|find|found|see|use|using|run|running|execute"
    r"|(?:is|are|was|were|been) (?:\w+ )?(?:written|saved|stored|placed|created|located|recorded)"
)
_VERB = re.compile(
    rf"\b(?:(?P<ban>(?:not|never|n't|without) (?:{_WRITE}|{_MEND}|\w+ing|touch|delete))"
    rf"|(?P<write>{_WRITE})|(?P<mend>{_MEND})|(?P<read>{_READ}))\b"
)
_FILE_WORDS = r"(?: (?:the|a|an|new|single|text|json|csv|file|folder|directory|path|named|called|at))*+\W*+$"
_SOURCE = re.compile(
    rf"\b(?:from|of|by|with|for|on|against|(?:according|relative|compared|similar|refer) to){_FILE_WORDS}"
)
_DESTINATION = re.compile(rf"(?:\b(?:to|into|as)|>){_FILE_WORDS}")
_INSIDE = re.compile(rf"\b(?:in|inside|under|within){_FILE_WORDS}")
_OBLIGED = re.compile(r"\W*+(?:file )?(?:must|should|shall|needs to|has to) (?!not|remain|stay)")
_FAULTY = re.compile(
    r"\b(?:bugs?|buggy|broken|fails?|failing|crashes|wrong|incorrect|incomplete|stubs?|slow)\b"
)
_OUTPUT_NAME = re.compile(r"(?i)out|result|answer|solution|report|summary")


class Role(Enum):
    """What a sentence says of a file."""

    WRITE = "write"
    MEND = "mend"
    READ = "read"
    KEEP = "ban"
    NONE = "none"


class Mention(NamedTuple):
    """A file's name in a sentence. A relative name may stand for several paths, the likeliest first."""

    paths: tuple[str, ...]
    role: Role
    passage: int
    is_folder: bool


class Reading:
    """What an instruction says about files.

    Attributes:
        passages: Its sentences and blocks.
        mentions: The names of files in its sentences, in order.
        outputs: What `outputs_in` returns.
        mended: Those outputs that exist at the start.
    """

    def __init__(self, instruction: str, workdir: str, present: Collection[str] | None = None) -> None:
        self.passages = passages_of(instruction)
        self.mentions = list(islice(_mentions(self.passages, workdir), _MOST_MENTIONS))
        self._present = None if present is None else frozenset(present)
        self._roles: dict[str, list[Role]] = {}
        for mention in self.mentions:
            if not mention.is_folder and not self._exists(mention.paths[0] + "/"):
                self._roles.setdefault(self.path_of(mention), []).append(mention.role)
        self.outputs = self._outputs()
        self.mended = [
            path
            for path in self.outputs
            if self._exists(path) or Role.WRITE not in self._roles.get(path, [Role.WRITE])
        ]

    def path_of(self, mention: Mention) -> str:
        """Return the one path that a mention stands for."""
        return next(filter(self._exists, mention.paths), mention.paths[0])

    def _exists(self, path: str) -> bool:
        return path in (self._present or ())

    def _outputs(self) -> list[str]:
        paths = [path for path in self._roles if not path.startswith(_NOT_THE_AGENTS)]
        asked = [path for path in paths if self._is_asked_for(path)]
        asked.sort(key=lambda path: -self._roles[path].count(Role.WRITE))
        return asked or self._in_new_folders() or list(filter(self._may_be_output, paths))[::-1]

    def _is_asked_for(self, path: str) -> bool:
        roles = self._roles[path]
        if Role.KEEP in roles:
            return False
        first = next((role for role in roles if role is not Role.NONE), Role.NONE)
        if self._present is not None and not self._exists(path):
            return Role.WRITE in roles or (Role.MEND in roles and suffix_of(path) not in _DATA)
        if suffix_of(path) in _DATA:
            return roles[0] in (Role.WRITE, Role.MEND) or (first is Role.WRITE and not self._exists(path))
        return first is Role.WRITE or Role.MEND in roles

    def _in_new_folders(self) -> list[str]:
        """Return a file in each folder that is to be filled."""
        folders = [
            mention.paths[0] for mention in self.mentions if mention.is_folder and mention.role is Role.WRITE
        ]
        return [posixpath.join(folder, "output.txt") for folder in dict.fromkeys(folders)]

    def _may_be_output(self, path: str) -> bool:
        """Return whether a file could be what is wanted, where no sentence plainly asks for one."""
        roles = self._roles[path]
        if Role.KEEP in roles:
            return False
        if suffix_of(path) in CODE:
            return "test" not in posixpath.basename(path)
        if self._present is not None:
            return not self._exists(path)
        return Role.READ not in roles and bool(_OUTPUT_NAME.search(path))


def paths_in(instruction: str, workdir: str) -> list[str]:
    """Return the absolute path of each file or folder that an instruction names, in order.

    >>> paths_in("Sum `a.csv` in /data/, and write the total to out/../sum.txt.", "/app")
    ['/data/a.csv', '/data', '/app/sum.txt']
    """
    mentions = Reading(instruction, workdir).mentions
    return list(dict.fromkeys(path for mention in mentions for path in mention.paths))


def outputs_in(instruction: str, workdir: str, present: Collection[str] | None = None) -> list[str]:
    """Return the files that the agent is to write or mend, the likeliest first.

    Args:
        instruction: The task's text.
        workdir: The folder in which commands start.
        present: Those of `paths_in` that exist at the start, with "/" after a folder. None if unknown.

    >>> outputs_in("Write the number of lines in app.log to count.txt", "/app")
    ['/app/count.txt']
    """
    return Reading(instruction, workdir, present).outputs


def suffix_of(path: str) -> str:
    """Return what follows the last dot of a file's name, in lower case."""
    return posixpath.splitext(path)[1][1:].lower()


def _mentions(passages: list[Passage], workdir: str) -> Iterator[Mention]:
    sentences = {number: passage for number, passage in enumerate(passages) if passage.language is None}
    absolute = [name for passage in sentences.values() for name, _ in _names(passage.text) if name[0] == "/"]
    by_name = {posixpath.basename(name): name for name in reversed(absolute)}
    parents = {posixpath.dirname(name) for name in absolute} | {workdir}
    last_folder = workdir
    for number, passage in sentences.items():
        text = f"{passage.lead} {passage.text}"
        names = _names(text)
        wording = _without(names, text)
        folders = [(name, at) for name, at in names if _is_folder(name, wording, parents)]
        for name, at in names:
            if at < len(passage.lead):
                continue
            role = _role(wording[:at], wording[at + len(name) :], is_code=suffix_of(name) in CODE)
            home = _home(at, folders, wording)
            if name[0] != "/" and by_name.get(posixpath.basename(name), "").endswith(
                "/" + name.removeprefix("./")
            ):
                name, homes = by_name[posixpath.basename(name)], [workdir]
            elif home is not None and (name, at) not in folders:
                homes = [home]
            else:
                homes = [workdir] if role is Role.WRITE else [workdir, last_folder]
            paths = tuple(dict.fromkeys(_normal(posixpath.join(workdir, home, name)) for home in homes))
            is_folder = (name, at) in folders
            last_folder = paths[0] if is_folder else last_folder
            yield Mention(paths, role, number, is_folder)


def _names(sentence: str) -> list[tuple[str, int]]:
    """Return each name of a file or folder, with where it starts."""
    names = []
    for match in _NAME.finditer(sentence):
        name = match[0].rstrip(".-")
        is_quoted = sentence[: match.start()].endswith("`") and sentence.startswith("`", match.end())
        is_call = sentence.startswith("(", match.end())
        is_path = name.startswith(("/", "./")) or (name.endswith("/") and is_quoted)
        is_file = suffix_of(name) in _SUFFIXES or name.endswith(("Makefile", "Dockerfile"))
        is_word = name.lower() in ("node.js", "vue.js", "next.js")
        if (is_path or is_file) and re.search(r"\w", name) and not is_call and not is_word:
            names.append((name, match.start()))
    return names


def _without(names: list[tuple[str, int]], sentence: str) -> str:
    """Return a sentence in lower case with @ over each name, so that no name is taken for a verb."""
    for name, at in names:
        sentence = sentence[:at] + "@" * len(name) + sentence[at + len(name) :]
    return sentence.encode("ascii", "replace").decode().lower()


def _is_folder(name: str, wording: str, parents: Collection[str]) -> bool:
    is_called_one = not suffix_of(name) and bool(re.search(r"director|folder|\brepo|project", wording))
    return name.endswith("/") or name in parents or is_called_one


def _home(at: int, folders: list[tuple[str, int]], wording: str) -> str | None:
    """Return the folder that a sentence puts a name in: "x in /a", "In /a, ... x" or "in /a: x"."""
    for folder, start in folders:
        if start > at and re.fullmatch(
            rf"[@`'\", ]*+(?:and [@`]++ )?(?:file )?{_INSIDE.pattern}", wording[at:start]
        ):
            return folder
    for folder, start in reversed(folders):
        opens = _INSIDE.match(wording[:start].strip()) or "working dir" in wording[:start]
        if start < at and (opens or ":" in wording[start:at]):
            return folder
    return None


def _normal(path: str) -> str:
    return "/" + posixpath.normpath(re.sub(_SLOT, "1", path)).lstrip("/")


def _role(before: str, after: str, *, is_code: bool) -> Role:
    """Return what the words around a name say of it."""
    verbs = [Role(verb.lastgroup) for verb in _VERB.finditer(before)]
    nearest = verbs[-1] if verbs else Role.NONE
    near = before[-80:]
    if nearest is Role.KEEP:
        return nearest
    if is_code and nearest is not Role.WRITE and (nearest is Role.MEND or _FAULTY.search(after)):
        return Role.MEND
    if _SOURCE.search(near):
        return Role.READ
    if _DESTINATION.search(near) and (Role.WRITE in verbs or nearest is not Role.READ):
        return Role.WRITE
    if nearest is Role.WRITE and _INSIDE.search(near) and re.search(r"\b(?:to|into)\b[^@]{0,20}@", after):
        return Role.READ  # "write the number of lines in x to y"
    if _OBLIGED.match(after.lstrip("@")):
        return Role.WRITE
    return nearest
