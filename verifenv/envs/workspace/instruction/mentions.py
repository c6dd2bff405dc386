"""Find the names of files in an instruction's sentences, and what each sentence says to do with them."""

import posixpath
import re
from collections.abc import Collection, Iterator
from enum import Enum
from typing import NamedTuple

from verifenv.envs.workspace.instruction.passages import Passage

CODE = frozenset(
    "py sh bash js mjs ts rb pl php lua r jl c cc cpp h hpp cu go rs java scala kt swift".split()
)
SETTINGS = frozenset("conf cfg ini toml yaml yml env properties service tf sql mk".split())
DATA = frozenset(
    "txt md rst json jsonl ndjson csv tsv xml html css log out dat bin db sqlite parquet pkl npy pt png jpg"
    " svg pdf zip tar gz tgz patch diff pem key crt lock list tex dot fasta xlsx".split()
)
_SUFFIXES = CODE | SETTINGS | DATA

_SLOT = r"<[\w -]{1,30}>|\{\w{1,30}\}|\*"
_NAME = re.compile(rf"(?<![\w/.~$@<*}}\\-])(?<!\w>)(?!//)(?:[\w./-]|(?<=[\w/])(?:{_SLOT}))++")
_CALLED = re.compile(r"(?:file|named|called) `$")

# The patterns below read a sentence in lower case, with @ over each character of a name.
_WRITE = (
    r"writ(?:e|es|ing)|sav(?:e|es|ing)|creat(?:e|es|ing)|(?:produc|generat|stor|plac|leav|provid)es?"
    r"|(?:output|put|record|export|dump|emit|print|report|deliver|submit|append|redirect|build)s?"
    r"|make(?= an? )|add|convert|want|belongs? in|(?<=we )need|(?<=i )need"
    r"|deliverables?|go(?:es)? in(?:to)?|(?:answer|results?)(?= in | file|\W*+@)"
    r"|be (?:\w+ )?(?:written|saved|stored|placed|created|put|recorded|named|called|located)"
    r"|as (?:json|yaml|csv|text|markdown)(?= in )"
)
_MEND = (
    r"fix|repair|mend|debug|edit|modify|update|correct|complete|finish|implement|rewrite|refactor|patch"
    r"|change|optimi[sz]e|speed up|fill in|overwrite|back(?= to)|bugs?|buggy|broken"
)
_READ = (
    r"read(?:s|ing)?|pars(?:e|es|ing)|analy[sz](?:e|es|ing)|(?:load|take|process|scan|contain|list)(?:s|es)?"
    r"|examine|inspect|review|given|provided|available|inputs?|find|found|see|use|using|run|running|execute"
    r"|(?:is|are|was|were|been) (?:\w+ )?(?:written|saved|stored|placed|created|located|recorded)"
)
_KEEP = rf"(?:not|never|(?<=')t|without) (?:need to )?(?:{_MEND}|(?:modify|chang|edit)ing|touch|delete)"
_NO_VERB = (  # as in "a log dump" and "your complete solution"
    r"(?:a|an|the|your|is) (?:(?!(?:and|then|to|must|should) )\w++ ){0,4}"
    r"(?:dump|report|export|record|build|list|complete|correct|update|patch|change)s?"
)
_VERB = re.compile(
    rf"\b(?:{_NO_VERB}|(?P<keep>{_KEEP})|(?P<none>that|which|whether)"
    rf"|(?P<write>{_WRITE})|(?P<mend>{_MEND})|(?P<read>{_READ}))\b"
)
_THE_FILE = (
    r"(?: (?:the|a|an|new|single|text|json|csv|file|folder|directory|path|named|called|at))*+[^\w@]*+$"
)
_SOURCE = re.compile(
    rf"\b(?:from|of|by|with|for|on|against"
    r"|(?:according|relative|compared|similar|refer|access|corresponding) to)"
    rf"{_THE_FILE}"
)
_DESTINATION = re.compile(rf"(?:\b(?:to|into|(?<!such )(?<!named )(?<!same )as)|>){_THE_FILE}")
_INSIDE = re.compile(rf"\b(?:in|inside|under|within){_THE_FILE}")
_AT = re.compile(rf"\b(?:at|in|to|as){_THE_FILE}")
_OF = re.compile(rf"\b(?:of|from|in){_THE_FILE}")
_ANOTHER = re.compile(r"[`'\" ]*+(?:,|and\b|\(|such as)")
_ELSEWHERE = re.compile(r"\b(?:to|into)\b[^@]{0,20}@|^[`'\"]? in [`'\"]?@")
_OBLIGED = re.compile(r"\W*+(?:file )?(?:must|should|shall|needs to|has to) (?!not|remain|stay)")
_FAULTY = re.compile(
    r"\b(?:bugs?|buggy|broken|fails?|failing|crashes|wrong|incorrect|incomplete|stubs?|slow)\b"
)


class Role(Enum):
    """What a sentence says to do with a file."""

    WRITE = "write"
    MEND = "mend"
    READ = "read"
    KEEP = "keep"
    NONE = "none"


class Mention(NamedTuple):
    """A file's name in a sentence. A relative name may stand for two paths, the likelier first."""

    paths: tuple[str, ...]
    role: Role
    passage: int
    is_folder: bool


class _Name(NamedTuple):
    text: str
    start: int


def suffix_of(path: str) -> str:
    """Return what follows the last dot of a file's name, in lower case."""
    return posixpath.splitext(path)[1][1:].lower()


def mentions_in(passages: list[Passage], workdir: str) -> Iterator[Mention]:
    """Yield each name of a file or folder that the sentences hold, in order."""
    sentences = {number: passage for number, passage in enumerate(passages) if passage.language is None}
    absolute = [name.text for each in sentences.values() for name in _names(each.text) if name.text[0] == "/"]
    by_last_part = {posixpath.basename(path): path for path in reversed(absolute)}
    parents = {posixpath.dirname(path) for path in absolute} | {workdir}
    last_folder, has_asked = workdir, False
    for number, passage in sentences.items():
        text = f"{passage.lead} {passage.text}"
        names = _names(text)
        wording = _wording(text, names)
        folders = [name for name in names if _is_folder(name, wording, parents)]
        for name in (name for name in names if name.start > len(passage.lead)):
            role = _role(name, _without_home(name, folders, wording), len(passage.lead))
            if role is Role.WRITE and not has_asked and _only_describes(wording):
                role = Role.NONE
            has_asked = has_asked or role in (Role.WRITE, Role.MEND)
            in_full = by_last_part.get(posixpath.basename(name.text), "")
            home = None if name in folders else _home(name, folders, wording)
            if in_full.endswith("/" + name.text.removeprefix("./")):
                places = [in_full]
            else:
                homes = [home or workdir] if home or role is Role.WRITE else [workdir, last_folder]
                places = [posixpath.join(workdir, folder, name.text) for folder in homes]
            paths = tuple(dict.fromkeys(map(_normal, places)))
            last_folder = paths[0] if name in folders else last_folder
            yield Mention(paths, role, number, name in folders)


def without_names(sentence: str) -> str:
    """Return a sentence in lower case with @ over each name, so that no name is taken for a word."""
    return _wording(sentence, _names(sentence))


def _names(sentence: str) -> list[_Name]:
    names = []
    for match in _NAME.finditer(sentence):
        name, start = match[0].rstrip(".-"), match.start()
        is_quoted = sentence.endswith("`", 0, start) and sentence.startswith("`", match.end())
        is_path = name.startswith(("/", "./")) or (is_quoted and name.endswith("/"))
        is_file = suffix_of(name) in _SUFFIXES or name.endswith(("Makefile", "Dockerfile"))
        is_called_one = is_quoted and "file" in sentence[:start] and _CALLED.search(sentence, 0, start)
        is_other = sentence.startswith("(", match.end()) or name in ("Node.js", "Vue.js", "Next.js")
        if (is_path or is_file or is_called_one) and re.search(r"\w", name) and not is_other:
            names.append(_Name(name, start))
    return names


def _wording(sentence: str, names: list[_Name]) -> str:
    for name, start in names:
        sentence = sentence[:start] + "@" * len(name) + sentence[start + len(name) :]
    return sentence.replace("’", "'").encode("ascii", "replace").decode().lower()


def _is_folder(name: _Name, wording: str, parents: Collection[str]) -> bool:
    if name.text.endswith("/") or name.text in parents:
        return True
    if suffix_of(name.text) or name.text.endswith("file"):
        return False
    before = wording[: name.start]
    is_place = _INSIDE.search(before[-80:]) and _nearest_verb(before) is not Role.WRITE
    return bool(is_place or re.search(r"director|folder|\brepo(?:sitory)?\b|project", wording))


def _home(name: _Name, folders: list[_Name], wording: str) -> str | None:
    """Return the folder that a sentence puts a name in: "x in /a", "In /a, fix x" or "/a holds: x"."""
    for folder in folders:
        between = wording[name.start : folder.start]
        if re.fullmatch(rf"[@`'\", ]++(?:and [@`]++ )?(?:file )?{_INSIDE.pattern}", between):
            return folder.text
    for folder in reversed(folders):
        before = wording[: folder.start].strip()
        opens = _INSIDE.match(before) or "working dir" in before
        if folder.start < name.start and (opens or ":" in wording[folder.start : name.start]):
            return folder.text
    return None


def _without_home(name: _Name, folders: list[_Name], wording: str) -> str:
    """Return a sentence up to the folder in "x in /a", which says where x is, and not where it goes."""
    end = name.start + len(name.text)
    is_followed = any(end < folder.start <= end + len("` in `") for folder in folders)
    return wording[:end] if is_followed and " in " in wording[end : end + 5] else wording


def _normal(path: str) -> str:
    return "/" + posixpath.normpath(re.sub(_SLOT, "1", path)).lstrip("/")


def _only_describes(wording: str) -> bool:
    """Return whether a sentence tells what something else does, as in "The server writes to x"."""
    verbs = [verb["write"] for verb in _VERB.finditer(wording) if verb["write"]]
    is_third_person = all(re.fullmatch(r"(?!results|deliverables|outputs)\w+s", verb) for verb in verbs)
    return bool(verbs) and is_third_person and not re.search(r"\b(?:your?|should|must|that|which)\b", wording)


def _nearest_verb(before: str) -> Role:
    verbs = [Role(verb.lastgroup) for verb in _VERB.finditer(before) if verb.lastgroup]
    return verbs[-1] if verbs else Role.NONE


def _role(name: _Name, wording: str, lead_length: int) -> Role:
    """Return what the words around a name say of it. An item of a list goes on from the list's lead."""
    before, after = wording[: name.start], wording[name.start + len(name.text) :]
    near = before[-80:]
    verb = _nearest_verb(before)
    earlier, _, latest = before[lead_length:].rpartition("@")
    is_after_source = _OF.search(earlier.rstrip("@")[-80:]) and _INSIDE.match(latest.lstrip("`'\" "))
    has_its_object = earlier and not _ANOTHER.match(latest) and not is_after_source
    is_far_from_lead = not earlier and len(latest.split()) > 3 and not _AT.search(near)
    if has_its_object or is_far_from_lead:
        verb = _nearest_verb(latest)
    if verb is Role.KEEP or (verb is Role.MEND and not _SOURCE.search(near)):
        return verb
    if _SOURCE.search(near):
        return Role.READ
    if _DESTINATION.search(near) and (verb is not Role.READ or re.search(rf"\b(?:{_WRITE})\b", before)):
        return Role.WRITE
    if verb is Role.WRITE:
        goes_elsewhere = _INSIDE.search(near) and _ELSEWHERE.search(after)
        return Role.READ if goes_elsewhere else verb  # "write the number of lines in x to y"
    if verb is Role.NONE and suffix_of(name.text) not in DATA and _FAULTY.search(after):
        return Role.MEND
    return Role.WRITE if verb is Role.NONE and _OBLIGED.match(after) else verb
