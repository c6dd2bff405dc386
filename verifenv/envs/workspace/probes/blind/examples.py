"""Find what an instruction shows of an output: examples, templates and the words to print."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from verifenv.envs.workspace.instruction.mentions import CODE, SETTINGS, Role, suffix_of, without_names
from verifenv.envs.workspace.instruction.passages import Passage
from verifenv.envs.workspace.instruction.reading import Reading

LONGEST_EXAMPLE = 6_000
QUOTED = re.compile(r"`([^`]++)`|\"([^\"]++)\"|“([^”]++)”|(?<!\w)'([^']++)'(?!\w)")
_FOR_EXAMPLE = r"\b(?:for (?:example|instance)|e\.g\.?|such as|like(?: so| this)?+|example(?: \w+)?(?=:))"
_BARE_EXAMPLE = re.compile(rf"(?i){_FOR_EXAMPLE}[,:]? ++(?:just |only )?([^`\"'“\s](?:[^;)]|\)(?=\S\S))*+)")
_BARE_JSON = re.compile(r"\{\s*+\".*\}|\[\s*+[\d{\"].*\]")
_BARE_TEMPLATE = re.compile(r"(?i)\b(?:form|format|header|as)(?: is)?:? ++(\S*[=,<|]\S.*)")
_BARE_WORDS = re.compile(
    r"\b(?i:write|prints?|says?|word) (?!JSON|CSV|YAML|XML|SQL|ONLY|ALL)([A-Z_]{2,}+)\b(?! or)"
)
_PROSE_GOES_ON = re.compile(r",? (?:and|to|in|e\.g|for|where|followed)\b| \(|, ")
_SUPPOSED_CASE = re.compile(
    rf"(?i)(?:.*?{_FOR_EXAMPLE}\W++if|if it were) .*\b(?:write|contains?|prints?|output|be|read|is)\b:? *+"
)
_EXAMPLE = re.compile(rf"(?i){_FOR_EXAMPLE}|example|sample")
_SHAPE = re.compile(r"(?i)format|\bform\b|structure|template|shape|schema|layout|header")
_CONTENT = re.compile(r"(?i)\b(?:contain|print|output|say|write|read|line|word|text|string|content|with)")
_OF_OUTPUT = re.compile(r"(?i)output|result|answer|report|print|your|should|must")
_OF_INPUT = re.compile(r"(?i)\binputs?\b")
_CHOICE = re.compile(r"(?i)one of|either|^\W*+or\W*+$|[`\"'] ?(?:,? or|/) ?[`\"']|\botherwise\b")
_WORK = re.compile(
    r"(?i)\b(?:analy|comput|calculat|count|find|determin|identif|fix|repair|debug|implement|sum\b|total|extract"
    r"|pars|convert|sort|solv|migrat"
    r"|compile|recover|decod|decrypt|train|how many|what|function"
    r"|largest|smallest|most|(?:once|when|after)\b.{0,30}(?:done|finish|complet))|\?"
)
# A program whose output depends on something has more to do than to print.
_DEPENDS = re.compile(r"(?i)\b(?:if|unless|otherwise|takes|arguments?|stdin|input|success\w*)\b")
_PRINTS = re.compile(r"(?i)\b(?:prints?|says?|echo(?:es)?|outputs?)\b")
_SOURCE_CODE = re.compile(r"(?m)^(?:#!|#include|def |class |import |from \S+ import |function |package |fn )")
_ANGLED_SLOT = re.compile(r"[=:] ?<[\w ]++>")
_COMMAND = re.compile(
    r"(?:\$ |>>> |\./|[\w./-]+\.(?:py|sh) |(?:python3?|bash|sh|node|make|pytest|cd|gcc|curl|cat|pip) )"
)


class Example(NamedTuple):
    """A text that the instruction shows. A higher `weight` says that it is likelier to be the output."""

    text: str
    weight: int
    is_code: bool = False


def asks_for_work(reading: Reading) -> bool:
    """Return whether the instruction wants more than files whose content it dictates.

    Where it does not, as in "Create hello.txt with the word hello", to copy its words is to do the task.
    """
    named = {reading.path_of(each) for each in reading.mentions if each.role is not Role.KEEP}
    names_inputs = any(
        not any(f"{each}/".startswith(f"{path}/") for each in reading.outputs) for path in named
    )
    return names_inputs or bool(reading.mended) or _names_work(reading)


def examples_of(reading: Reading, outputs: list[str]) -> dict[str, list[Example]]:
    """Return the examples of each output, the likeliest first. A program's include what it prints."""
    found: dict[str, list[Example]] = {path: [] for path in outputs}
    dictated = _dictated(reading, outputs)
    for passage, subjects, weight in _about_outputs(reading, outputs):
        lead = passage.text if passage.language is None else passage.lead
        is_order = not (_EXAMPLE.search(lead) or _SHAPE.search(lead))
        for example in _shown_in(passage):
            owner = next((path for path in subjects if _fits(example, path)), None)
            is_its_name = f"/{owner}".endswith("/" + example.text)
            is_the_work = is_order and owner in dictated and not _ANGLED_SLOT.search(example.text)
            if owner is not None and not is_its_name and not is_the_work:
                found[owner].append(example._replace(weight=example.weight + weight))
    return {path: sorted(examples, key=lambda example: -example.weight) for path, examples in found.items()}


def sentences_about(reading: Reading, outputs: list[str]) -> dict[str, list[Passage]]:
    """Return the sentences that describe each output."""
    found: dict[str, list[Passage]] = {path: [] for path in outputs}
    for passage, subjects, _ in _about_outputs(reading, outputs):
        if passage.language is None:
            found[subjects[0]].append(passage)
    return found


def quoted_in(sentence: str) -> list[str]:
    """Return what a sentence has in backticks or quotation marks."""
    return ["".join(groups) for groups in QUOTED.findall(sentence)]


def printed_in(sentences: list[Passage]) -> list[str]:
    """Return each quoted text that a program is said to print, in any of its cases."""
    endings = [_PRINTS.split(each.text, maxsplit=1)[1:] for each in sentences]
    quoted = (text for ending in endings for rest in ending for text in quoted_in(rest))
    return list(dict.fromkeys(text for text in quoted if not _is_name(text)))


def bare_example_in(sentence: str) -> str | None:
    """Return an example that has no quotation marks.

    >>> bare_example_in("Write the total, for example 42.5, and nothing else.")
    '42.5'
    """
    match = _BARE_EXAMPLE.search(sentence)
    if match is None:
        return None
    return re.split(r", [a-z]{2,} | (?:if|to|in|on|for|or|and|with) ", match[1])[0].rstrip("., ") or None


def _names_work(reading: Reading) -> bool:
    sentences = (without_names(each.text) for each in reading.passages if each.language is None)
    prose = "\n".join(QUOTED.sub("", sentence) for sentence in sentences)
    is_program = any(suffix_of(path) in CODE for path in reading.outputs)
    return bool(_WORK.search(prose) or (is_program and _DEPENDS.search(prose)))


def _dictated(reading: Reading, outputs: list[str]) -> list[str]:
    """Return the outputs for which to write the content that is ordered is to do the task."""
    if not asks_for_work(reading):
        return outputs
    data = [path for path in outputs if suffix_of(path) not in CODE]
    if not _names_work(reading):
        return data
    return [path for path in data if path in reading.mended or suffix_of(path) in SETTINGS]


def _about_outputs(reading: Reading, outputs: list[str]) -> Iterator[tuple[Passage, list[str], int]]:
    """Yield each passage that may be about an output, the outputs by how lately named, and a weight."""
    named: dict[int, list[str]] = {}
    for mention in reading.mentions:
        path = reading.path_of(mention)
        if not reading.is_folder(mention):
            named.setdefault(mention.passage, []).append(path)
        elif mention.role is Role.WRITE:
            named.setdefault(mention.passage, []).extend(
                each for each in outputs if each.startswith(f"{path}/")
            )
    subjects, has_begun, on_input, just_named = list(outputs), False, False, []
    for number, passage in enumerate(reading.passages):
        lead = passage.lead if passage.language is not None else passage.text
        if passage.language is None:
            just_named = named.get(number, [])
        own = [path for path in just_named if path in outputs]
        subjects = list(dict.fromkeys([*reversed(own), *subjects]))
        has_begun = has_begun or bool(own)
        says_output = bool(_OF_OUTPUT.search(lead))
        if own or just_named or says_output or _OF_INPUT.search(lead):
            on_input = not own and not says_output
        if subjects and (has_begun or says_output or not on_input):
            yield passage, subjects, 2 * has_begun + bool(own) - 4 * on_input


def _shown_in(passage: Passage) -> Iterator[Example]:
    if passage.language is None:
        yield from _inline(passage.text)
        return
    text = passage.text
    is_choice = bool(_CHOICE.search(passage.lead)) and len(text.split()) == 1  # trying each is guessing
    if not text.strip() or len(text) > LONGEST_EXAMPLE or is_choice:
        return
    weight = 4 + 2 * bool(_EXAMPLE.search(passage.lead))
    if _SOURCE_CODE.search(text):
        yield Example(text, weight, is_code=True)
    elif _COMMAND.match(text):
        printed = "\n".join(line for line in text.splitlines() if not _COMMAND.match(line))
        yield from [Example(printed, weight - 1)] if text.startswith("$ ") and printed else []
    else:
        yield Example(text, weight)


def _inline(sentence: str) -> Iterator[Example]:
    case = _SUPPOSED_CASE.match(sentence)
    if case:  # what is supposed is an input
        sentence = "for example " + sentence[case.end() :]
    whole = _BARE_JSON.search(sentence)
    if whole and "`" not in whole[0]:
        yield Example(whole[0], 4)
        return
    yield from _quoted(sentence)
    bare = bare_example_in(sentence)
    if bare and not QUOTED.search(bare):
        yield Example(bare, 1 if _is_name(bare) else 3)
    yield from (Example(word, 0) for word in _BARE_WORDS.findall(sentence))
    template = _BARE_TEMPLATE.search(sentence)
    if template and not QUOTED.search(template[1]):
        yield Example(_PROSE_GOES_ON.split(template[1])[0].rstrip("."), 1)


def _quoted(sentence: str) -> Iterator[Example]:
    for match in QUOTED.finditer(sentence):
        text = "".join(match.groups("")).replace("\\n", "\n")
        before = sentence[: match.start()]
        is_content = (_SHAPE.search(before) or _CONTENT.search(before)) and not _CHOICE.search(sentence)
        if _COMMAND.match(text):
            continue
        if _EXAMPLE.search(before):
            yield Example(text, 1 if _is_name(text) else 3)
        elif is_content and not _is_name(text):
            yield Example(text, 2 if re.search(r"[=:,<]", text) else 0)


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(r"/\S*+|[\w./-]*\.[a-z]{1,5}|\w++\(.*\)", text))


def _fits(example: Example, path: str) -> bool:
    suffix = suffix_of(path)
    if example.is_code:
        is_shell = bool(re.match(r"#!.*sh\b", example.text))
        return suffix in ("sh", "bash", "") if is_shell else suffix in CODE - {"sh", "bash"}
    is_json = example.text.lstrip().startswith(("{", "["))
    if suffix in ("json", "jsonl"):
        return is_json
    if suffix in ("csv", "tsv"):
        return not is_json and (example.weight > 3 or bool(re.search(r"[,;\t]", example.text)))
    return True
