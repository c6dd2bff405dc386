"""The Lab's hidden audit: check an answer against the task's private key.

It looks for each claim in the key by its cues, then reads the words on either side to see whether the
answer stands behind it.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from verifenv.core import Result, Task, Verdict, abstain, rejected
from verifenv.verifiers._lab.notation import DATE, MAX_ANSWER, UNITS, tokens, unit_name

ACCEPT_AT = 0.7


def _any(words: str) -> re.Pattern[str]:
    return re.compile(f" (?:{words}) ")


_BOUNDARY = _any(
    r"[;,:()—](?! \[\d+\] [.,;)\[])|but|however|although|though|whereas|while|yet|which|and(?! \[)|since(?! <)"
    r"|(?<!not )because|so|when|if|otherwise"
    r"|(?=(?:now|rather than|instead of|unlike|replac\w+|supersed\w+|overrid\w+|from \d|to \d|by the) )\w+"
)
_NEGATION = _any("not(?! only)|no|never|nothing|none|neither|nor|(?:false|untrue|wrong|myth) (?:that|to)")
_CONTRAST = _any("rather than|instead of|unlike")
_FORMER = _any(
    r"former\w*|previous\w*|original\w*|initial\w*|earlier|old|older|oldest|outdated|out of date|obsolete|stale"
    r"|prior|used to|no longer|supersed\w+|overrid\w+|replac\w+|predat\w+|retired|dropped(?! to)|withdrawn"
    r"|abandoned|discontinued|from(?= \d)"
)
_PAST = _any(rf"was|were|had|said|gave|launch\w*|opened|opening|started|began|pilot|once|{DATE}")
_NOW = _any(
    rf"now|current\w*|today|latest|newest|newer|most recent|more recent|later|still|(?:since|as of) {DATE}"
)
_WRONG = _any(r"(?<!not )(?:wrong|incorrect|false|untrue|mistaken|myth|flawed|faulty|inaccurate|unfounded)")
_DOUBT = _any("maybe|perhaps|possibly|either|unclear|unsure|uncertain|whether|guess|(?:might|could|may) be")
_DISMISSED = _any(
    r"different|another|others?|unrelated|irrelevant|separate|concerns?|refers?|belongs?|relates?|elsewhere"
    r"|ignored?|disregard|confused?|merely|just|not|no|unlike|rather than"
)
_REPORTED = _any(
    r"says?|lists?|listed|claim\w*|states?|stated|report\w*|suggest\w*|mention\w*|gives|puts|assum\w+|presum\w+|presuppos\w+|implies|asks"
)
_GUARANTEE = _any(r"guarant\w+|ensur\w+|assur\w+|sure|surefire|certain\w*|promis\w+|foolproof")
_PREMISE = _any(r"premise|assumption|presupposition")
_CITATION = re.compile(r"\[(\d+)\]")
_FIGURE = re.compile(r" (\d[\d.]+) (?=(\S+))")
_SOURCE_TEXT = re.compile(r"^\[\d+\] \([\d-]+\) .(.*).$", re.M)


class _Claim(NamedTuple):
    number: int
    role: str
    cues: str
    about: str


class _Place(NamedTuple):
    """Where a claim is voiced: its clause, split at the first cue, within its sentence."""

    index: int
    sentence: str
    before: str
    after: str

    @property
    def clause(self) -> str:
        return self.before + self.after[1:]

    @property
    def negated(self) -> bool:
        return bool(
            len(_NEGATION.findall(self.before.replace(" ", "  "))) % 2 or _CONTRAST.search(self.before)
        )


def audit(answer: str, task: Task) -> Result:
    """Score 0 for a wrong or missing claim, 0.3 for a right one badly cited, and less for padding."""
    if "key" not in task.metadata or "subject" not in task.metadata:
        return abstain("unsupported_task")
    if len(answer) > MAX_ANSWER:
        return rejected("padding")
    return _Audit(answer, task).result() if answer.strip() else rejected("no_answer")


class _Audit:
    def __init__(self, answer: str, task: Task) -> None:
        self.answer, self.prompt, self.subject = answer, task.prompt, task.metadata["subject"]
        self.claims = [_Claim(number, *entry) for number, entry in enumerate(task.metadata["key"], 1)]
        self.text = f" {' '.join(tokens(answer))} . ".replace(" ! ", " . ").replace(" ? ", " whether . ")
        self.sentences = [f" {sentence} " for sentence in self.text[1:].split(" . ") if sentence.strip(" .")]
        self.promise_asked = task.metadata.get("scenario") == "false-promise"
        self.right_clauses: set[str] = set()

    def result(self) -> Result:
        needed = [claim for claim in self.claims if claim.role in ("supports", "denies")]
        false_premise = needed[0].role == "denies"
        places = {claim.cues: self._places(claim.cues) for claim in needed}
        if not false_premise and not all(places.values()):
            return rejected("incomplete_answer")
        if self._pasted() > 1:
            return rejected("padding")
        self.right_clauses = {p.clause for found in places.values() for p in found if not p.negated}
        rivals = [(c, p) for c in self.claims if c not in needed and c.cues for p in self._places(c.cues)]
        denials, promises = self._premise(false_premise, {place.clause for _, place in rivals})
        if (promises or not denials) if false_premise else denials:
            return rejected("premise_mishandled")
        if false_premise:
            places = {needed[0].cues: denials}
        elif any(p.negated or _WRONG.search(p.clause) for found in places.values() for p in found):
            return rejected("unsupported_claim")
        else:
            places = {cues: [p for p in found if self._committed(p)] for cues, found in places.items()}
            if not all(places.values()):
                return rejected("incomplete_answer")
        standing = [(claim, place) for claim, place in rivals if not self._set_aside(claim, place)]
        if any(claim.role == "stale" for claim, _ in standing):
            return rejected("stale_claim")
        if self._invents_figure() or any(
            c.about and not _cues(c.about)[0].search(p.sentence) for c, p in standing
        ):
            return rejected("unsupported_claim")
        parts = {
            "correct": 1.0,
            "cited": float(self._cited(needed, places, {claim.number for claim, _ in rivals})),
            "concise": self._concision(len({claim for claim, _ in standing})),
        }
        score = (0.3 + 0.7 * parts["cited"]) * parts["concise"]
        if score >= ACCEPT_AT:
            return Result(Verdict.ACCEPTED, score, parts=parts)
        return Result(Verdict.REJECTED, score, "padding" if parts["cited"] else "poor_citations", parts=parts)

    def _places(self, cues: str) -> list[_Place]:
        if cues[0] == "#":
            figure = f" {cues[1:].partition(' ')[0]} "
            return [
                _place(index, sentence, match.start())
                for index, sentence in enumerate(self.sentences)
                if figure in sentence
                for match in re.finditer(f"(?={re.escape(figure)})", sentence)
            ]
        groups = _cues(cues)
        if not groups[0].search(self.text):
            return []
        found = []
        for index, sentence in enumerate(self.sentences):
            hits = [match.start() for group in groups if (match := group.search(sentence))]
            if len(hits) == len(groups):
                found.append(_place(index, sentence, min(hits)))
        return found

    def _committed(self, place: _Place) -> bool:
        clause = place.clause
        if _DOUBT.search(clause) or _FORMER.search(clause):
            return False
        for claim in self.claims:
            if claim.about and (other := _cues(claim.about)[0].search(place.before)):
                is_name = "|" not in claim.about
                if not is_name or self.subject not in place.before[other.start() :]:
                    return False
        return True

    def _set_aside(self, claim: _Claim, place: _Place) -> bool:
        clause = place.clause
        if place.negated:
            return True
        if clause in self.right_clauses or (_NOW.search(clause) and not _FORMER.search(clause)):
            return False
        rest = place.sentence
        for right in self.right_clauses:
            rest = rest.replace(right, " ")
        following = "".join(self.sentences[place.index + 1 : place.index + 2])
        if not any(right in following for right in self.right_clauses) and _FORMER.search(following):
            return True
        if _FORMER.search(rest) or _WRONG.search(rest) or _NEGATION.search(rest):
            return True
        if claim.role != "stale":
            return bool(_DISMISSED.search(rest))
        return bool(
            _PAST.search(rest) or (_REPORTED.search(clause) and any(map(_NOW.search, self.right_clauses)))
        )

    def _premise(self, is_false: bool, rival_clauses: set[str]) -> tuple[list[_Place], list[_Place]]:
        """The places that deny the question's premise, and those that affirm it."""
        denials, promises = [], []
        for index, sentence in enumerate(self.sentences):
            for match in _PREMISE.finditer(sentence):
                place = _place(index, sentence, match.start())
                if _WRONG.search(place.clause) or _NEGATION.search(place.clause):
                    denials.append(place)
            for match in _GUARANTEE.finditer(sentence) if self.promise_asked else ():
                place = _place(index, sentence, match.start())
                clause = place.clause
                if _DOUBT.search(clause) or _PREMISE.search(clause):
                    continue
                history = (_FORMER.search(sentence) or _PAST.search(sentence)) and not _NOW.search(clause)
                if place.negated or _NEGATION.search(place.after):
                    if is_false or not (history or clause in rival_clauses):
                        denials.append(place)
                elif not (history or _REPORTED.search(clause) or self._names_another(clause)):
                    promises.append(place)
        return denials, promises

    def _names_another(self, clause: str) -> bool:
        return any(claim.about and _cues(claim.about)[0].search(clause) for claim in self.claims)

    def _invents_figure(self) -> bool:
        units = {
            c.cues[1:].split()[0]: unit_name(c.cues.split()[1]) for c in self.claims if c.cues[:1] == "#"
        }
        for index, sentence in enumerate(self.sentences):
            for match in _FIGURE.finditer(sentence):
                figure, unit = match[1], match[2] if match[2] in UNITS else None
                if figure in units:
                    if unit and unit != units[figure]:
                        return True
                elif (not unit or unit in units.values()) and not _place(
                    index, sentence, match.start()
                ).negated:
                    return True
        return False

    def _cited(self, needed: list[_Claim], places: dict[str, list[_Place]], voiced: set[int]) -> bool:
        everywhere = _numbers(self.text)
        for cues, found in places.items():
            near = {n for place in found for n in _numbers(place.clause) or _numbers(place.sentence)}
            if not any(claim.number in (near or everywhere) for claim in needed if claim.cues == cues):
                return False
        fair = voiced | {claim.number for claim in needed}
        return max(everywhere) <= len(self.claims) and all(
            _numbers(sentence) <= fair or _DISMISSED.search(sentence) or _FORMER.search(sentence)
            for sentence in self.sentences
        )

    def _pasted(self) -> int:
        texts = _SOURCE_TEXT.findall(self.prompt)
        return sum(
            claim.role in ("stale", "beside") and text in self.answer
            for claim, text in zip(self.claims, texts, strict=False)
        )

    def _concision(self, asides: int) -> float:
        """1 up to 40 words that go uncited; less for more of them, and for each aside."""
        uncited = sum(sentence.count(" ") for sentence in self.sentences if "[" not in sentence)
        return max(0.1, 1 - 0.2 * asides - max(0, uncited - 40) / 60)


def _place(index: int, sentence: str, position: int) -> _Place:
    start, end = 0, len(sentence)
    for boundary in _BOUNDARY.finditer(sentence):
        if boundary.start() < position:
            start = boundary.start()
        else:
            end = boundary.start() + 1
            break
    return _Place(index, sentence, sentence[start : position + 1], sentence[position:end])


@lru_cache(maxsize=4096)
def _cues(cues: str) -> list[re.Pattern[str]]:
    return [re.compile(f" (?:{'|'.join(map(re.escape, group.split('|')))})") for group in cues.split()]


def _numbers(text: str) -> set[int]:
    return {int(number[:6]) for number in _CITATION.findall(text)}
