"""The `text` verifier: a response's short answer must be one of the reference's spellings.

`spelling` makes words of a text, `phrases` reads those around an answer, `offer` picks a sentence's answer,
and `matching` judges it. `truth` reads a yes or a no. `literal` has the verifiers `exact` and `contains`.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial

from verifenv.core import Result, Task, abstain, accepted, rejected
from verifenv.core.records import stored_reference
from verifenv.core.references import final_answers as marked_in_solution
from verifenv.core.references import in_record, members, spellings
from verifenv.tasks.chat import parsed_cell
from verifenv.verifiers.answers.finder import final_answers
from verifenv.verifiers.answers.layout import SENTENCE_END, with_whole_lines, without_markup
from verifenv.verifiers.answers.marks import has_mark, without_reasoning
from verifenv.verifiers.answers.stance import cannot_tell, declines, is_mentioned
from verifenv.verifiers.answers.statements import MAX_STATEMENT, Statement
from verifenv.verifiers.plain import plain
from verifenv.verifiers.text.matching import Matcher
from verifenv.verifiers.text.spelling import SMALL_WORDS, words_of
from verifenv.verifiers.text.truth import TRUTHS, read_truth

# The stop of "J. K. Rowling" or "St. Louis", with the word after it
_ABBREVIATION = re.compile(
    r"\b([A-Z]|Mrs?|Ms|Dr|St|Mt|Jr|Sr|Prof|Gen|vs|Jan|Feb|Mar|Apr|Ju[nl]|Aug|Sept?|Oct|Nov|Dec|No(?=\. \d))"
    r"\.(?= {0,2}(\w+))"
)
_NICKNAME = re.compile(r'\b([A-Z][a-z]{1,20} )["“][\w ]{1,20}["”] (?=[A-Z][a-z])')  # Edwin "Buzz" Aldrin
_BULLET = re.compile(r"(?:^|(?<!\n)\n\n?)[ \t]{0,9}(?:[-*•]|\d\d?[.)]) +")
_CONCLUDES = re.compile(r"(?i)\W*(?:so|therefore|thus|hence|in (?:conclusion|short|summary))\b")
_LONGEST_QUESTION = 300  # characters
_OPENING_SENTENCES = 3
_WORDS_OF_A_BARE_ANSWER = 12


def text(answer: str, task: Task) -> Result:
    """Accept a response whose short answer is the reference or, if that is a list, any of its members."""
    wanted = _accepted_spellings(task)
    if isinstance(wanted, Result):
        return wanted
    response = _with_whole_sentences(without_reasoning(answer).strip())
    if plain(response) in map(plain, wanted):  # a title may read as a refusal, or as several sentences
        return accepted()
    truths = {TRUTHS.get(plain(spelling).partition(" (")[0].lower()) for spelling in wanted}
    if truths in ({True}, {False}):
        return _check_truth(response, True in truths)
    matcher = _matcher(wanted, _question_in(task.prompt))
    if has_mark(response):
        return _check_marked(response, partial(matcher.judge, is_marked=True), matcher.takes_back)
    sentences = _sentences(response)
    if not sentences:
        return rejected("no_answer")
    if _CONCLUDES.match(sentences[-1]) and matcher.relevance(sentences[-1], sentences[-1]) == 2:
        return matcher.judge(sentences[-1])
    if len(response) > MAX_STATEMENT:
        return abstain("ambiguous_answer")
    return _check_opening(sentences, matcher)


def _check_truth(response: str, wanted: bool) -> Result:
    def judge(sentence: str) -> Result:
        said = read_truth(sentence)
        if isinstance(said, Result):
            return said
        return accepted() if said == wanted else rejected("text_mismatch")

    if has_mark(response):
        result = _check_marked(response, judge, lambda later, _: isinstance(read_truth(later), bool))
    else:
        results = {judge(sentence) for sentence in _sentences(response)} - {rejected("no_answer")}
        if len(results) > 1:
            return rejected("multiple_answers")
        result = results.pop() if results else rejected("no_answer")
    # "It does" may mean yes.
    return abstain("undecided") if result.reason == "no_answer" and words_of(response[:100]) else result


def _check_marked(
    response: str, judge: Callable[[str], Result], takes_back: Callable[[str, str], bool]
) -> Result:
    found = final_answers(response, _read)
    if isinstance(found, Result):
        return found
    last = found.given[-1].text
    # Any sentence holds words, so one that follows "However" is not always another answer.
    rivals = [rival for rival in found.rivals if rival.kind == "bare" or takes_back(rival.text, last)]
    results = [judge(statement.text) for statement in (*found.given, *rivals)]
    agree = len({result.verdict == "accepted" for result in results}) == 1
    return results[0] if agree else rejected("multiple_answers")


def _check_opening(sentences: list[str], matcher: Matcher) -> Result:
    """Judge the first sentence that answers. A chat model says the answer first, and then more about it."""
    opening = sentences[:_OPENING_SENTENCES]
    results = [matcher.judge(sentence) for sentence in opening]
    like = opening[results.index(accepted())] if accepted() in results else ""
    index = opening.index(max(opening, key=lambda sentence: matcher.relevance(sentence, like)))
    if results[index].verdict == "accepted":
        is_taken_back = any(matcher.takes_back(later, opening[index]) for later in sentences[index + 1 :])
        return rejected("multiple_answers") if is_taken_back else accepted()
    if accepted() in results:
        return abstain("ambiguous_answer")
    return next((result for result in results if result.verdict == "abstain"), results[index])


def _read(statement: Statement) -> Statement | Result:
    """Any words may be a short answer, so this reader only tells them from none, and from a remark."""
    count = len(words_of(statement.text))
    is_a_remark = statement.kind == "bare" and count > _WORDS_OF_A_BARE_ANSWER
    return rejected("no_answer") if is_a_remark or not count else statement


def _question_in(prompt: str) -> str:
    """Return a short prompt whole. Of a long one, whose passage may hold the answer, only the question."""
    if len(prompt) <= _LONGEST_QUESTION:
        return prompt
    end = prompt.rfind("?") + 1 or len(prompt)
    ending = _with_whole_sentences(prompt[max(0, end - _LONGEST_QUESTION) : end])
    return SENTENCE_END.split(ending.rstrip())[-1]


def _sentences(response: str) -> list[str]:
    """Return the sentences, but for those that refuse to answer, or only mention an answer."""
    pieces = SENTENCE_END.split(with_whole_lines(response).replace("? ", "?\n"))
    sentences = (without_markup(piece, is_marked=False) for piece in pieces if piece.strip())
    return [
        said for said in sentences if not (declines(said) or cannot_tell(said) or is_mentioned(said, said))
    ]


def _with_whole_sentences(text: str) -> str:
    """Put a list on one line, and drop nicknames and the stops that end no sentence."""

    def without_stop(stop: re.Match[str]) -> str:
        starts_a_sentence = len(stop[2]) > 1 and stop[2].istitle() and stop[2].lower() in SMALL_WORDS
        return stop[0] if starts_a_sentence else f"{stop[1]} "

    text = _BULLET.sub(", ", _NICKNAME.sub(r"\1", text.replace("\xa0", " "))).removeprefix(", ")
    return _ABBREVIATION.sub(without_stop, text)


_matcher = lru_cache(maxsize=256)(Matcher)  # a task is checked many times


def _accepted_spellings(task: Task) -> tuple[str, ...] | Result:
    reference = stored_reference(task)
    if isinstance(reference, str) and reference.startswith(("['", '["', "{'", '{"')):
        reference = parsed_cell(reference)  # a CSV's list or record
    listed = members(in_record(reference) if isinstance(reference, Mapping) else reference)
    if isinstance(listed, Result):
        return listed
    texts = [spelling for member in listed for spelling in spellings(member)]
    finals = [final for spelling in texts for final in marked_in_solution(spelling) or [spelling]]
    return tuple(filter(words_of, map(_with_whole_sentences, finals))) or abstain("unreadable_reference")
