"""Go through an answer statement by statement, and hold each against the key."""

from functools import cached_property
from typing import NamedTuple

from verifenv.envs.lab.verifiers.hidden.figures import figure_of
from verifenv.envs.lab.verifiers.hidden.key import Fact, Key
from verifenv.envs.lab.verifiers.hidden.layout import sentences_of
from verifenv.envs.lab.verifiers.hidden.quotations import known_sentence
from verifenv.envs.lab.verifiers.hidden.statements import Statement, Value, read_sentence
from verifenv.envs.lab.verifiers.hidden.symbols import Symbols, Token
from verifenv.envs.lab.verifiers.hidden.words import OLDER

_RISES = frozenset("up raised increased grew grown rose risen widened expanded".split())
_FALLS = frozenset("down lowered reduced cut dropped fell fallen shrank".split())
_NEWER = frozenset("latest newest newer recent current present".split())
_DATED_OPENINGS = ("At launch", "In a pilot")


class Sentence(NamedTuple):
    """A sentence and the statements that it starts with.

    They are the whole of it if `is_read`, and otherwise its first `length_read` tokens.
    """

    text: str
    statements: list[Statement]
    is_read: bool = True
    length_read: int = 0


class Account:
    """What an answer says, as far as the key can account for it.

    Attributes:
        key: The task's key.
        sentences: The answer's sentences.
        unread: Those that are not wholly accounted for, by their positions.
        faults: A reason for each statement that the key shows to be false.
        open_faults: Likewise, for those that an unread sentence might yet put right.
        given: For each needed claim that it gives, the citations of each place where it does.
        voiced: The numbers of the sources whose claims it tells truly.
        asides: How many true things it says that were not asked.
        dates_the_answer: Whether it tells a claim that holds as a thing of the past.
    """

    def __init__(self, answer: str, key: Key) -> None:
        self.key = key
        self.sentences = [self._read(text) for text in sentences_of(answer)]
        self.unread: set[int] = set()
        self.faults: list[str] = []
        self.open_faults: list[str] = []
        self.given: dict[str, list[frozenset[int]]] = {}
        self.voiced: set[int] = set()
        self.asides = 0
        self.dates_the_answer = False
        self._advice_cites: list[frozenset[int]] = []

        self._statements = [statement for sentence in self.sentences for statement in sentence.statements]
        self._position = 0
        for index, sentence in enumerate(self.sentences):
            if not sentence.is_read:
                self.unread.add(index)
            for statement in sentence.statements:
                if not self._weigh(statement):
                    self.unread.add(index)
                self._position += 1
        if key.false_premise:
            for places in self.given.values():
                places += self._advice_cites

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols(self.key)

    @cached_property
    def tokens(self) -> list[list[Token]]:
        """Each sentence's words and symbols."""
        return [self.symbols.of(sentence.text) for sentence in self.sentences]

    @cached_property
    def prompt_words(self) -> set[str]:
        """The words and symbols of the task's prompt."""
        return {token.text for token in self.symbols.of(self.key.task.prompt)}

    def reads_alone(self, clause: str) -> bool:
        """Return whether a part of a sentence, taken by itself, is accounted for and true."""
        part = Account(clause, self.key)
        return not (part.unread or part.faults or part.open_faults)

    def _read(self, text: str) -> Sentence:
        known = known_sentence(text, self.key)
        if known is not None:
            return Sentence(text, known)
        tokens = self.symbols.of(text)
        for fact in self.key.facts:
            if fact.role == "supports" and _abridges(tokens, self.symbols.of(fact.text)):
                cites = frozenset().union(*(token.cites for token in tokens))
                return Sentence(text, [Statement("gives", (Value(fact, cites),), cites)])
        statements, length = read_sentence(tokens, self.key.asked)
        return Sentence(text, statements, length == len(tokens), length)

    def _weigh(self, statement: Statement) -> bool:
        """Note what the key makes of a statement. Return False if it cannot tell."""
        meaning = statement.meaning
        if statement.others:
            return self._weigh_aside(statement)
        if meaning in ("denies", "corrects", "affirms"):
            return self._weigh_premise(statement)
        if meaning == "recites":
            self.faults.append("memorised_text")
        elif meaning in ("dismisses", "disowns"):
            return self._weigh_afterthought(meaning)
        elif meaning in ("remark", "older_remark"):
            return self._is_harmless(statement)
        elif meaning == "elsewhere":
            return False
        values = statement.values
        as_told = [statement] * len(values)
        if meaning == "becomes" and values[0].fact != values[-1].fact:
            as_told[0] = statement._replace(meaning="past")
        are_known = list(map(self._weigh_value, values, as_told))
        return all(are_known) and self._runs_the_right_way(statement)

    def _weigh_value(self, value: Value, statement: Statement) -> bool:
        fact = value.fact
        meaning = statement.meaning
        if fact.holds:
            return self._weigh_right_value(value, statement)
        is_told_truly = meaning == "negates" or (fact.role == "stale" and self._is_history(fact, statement))
        if is_told_truly:
            self.voiced.add(fact.number)
            is_misreported = meaning != "negates" and (meaning == "helps") != fact.denies_a_guarantee
            return not is_misreported and (not value.cites or fact.number in value.cites)
        if meaning in ("past", "doubts") or "being" in statement.tenses or "say" in statement.words:
            return False  # To report a claim is not yet to make it.
        self.open_faults.append("stale_claim" if fact.role == "stale" else "unsupported_claim")
        return True

    def _weigh_right_value(self, value: Value, statement: Statement) -> bool:
        meaning = statement.meaning
        is_dated = "being" in statement.tenses and meaning != "becomes"
        if meaning == "past" or is_dated or (meaning != "becomes" and not OLDER.isdisjoint(statement.words)):
            self.dates_the_answer = True
            return False
        if self._may_be_about_an_aside(statement):
            return False
        if meaning == "negates":
            if "just" in statement.words:
                return False
            self.faults.append("unsupported_claim")
        elif meaning == "doubts":
            self.faults.append("incomplete_answer")
        elif (meaning == "helps") != self.key.false_premise:
            # "Use the pass" may lead up to "it helps", but "the pass guarantees it" cannot.
            is_plain = meaning == "helps" or "MATTER" in statement.words
            (self.faults if is_plain else self.open_faults).append("premise_mishandled")
        elif meaning == "helps":
            self._advice_cites.append(value.cites)
        else:
            self.given.setdefault(value.fact.claim, []).append(value.cites)
        return True

    def _weigh_premise(self, statement: Statement) -> bool:
        if self._may_be_about_an_aside(statement):
            return False
        if self._tells_of_the_past(statement):
            return self._was_so(statement)
        if (statement.meaning == "affirms") == self.key.false_premise:
            # It may be the report of an older source, which the next clause sets aside.
            reports_an_older_source = any(fact.role == "stale" for fact in self.key.numbered(statement.cites))
            (self.open_faults if reports_an_older_source else self.faults).append("premise_mishandled")
        elif self.key.false_premise:
            (claim,) = self.key.needed
            self.given.setdefault(claim, []).append(statement.cites)
        return True

    def _tells_of_the_past(self, statement: Statement) -> bool:
        return "being" in statement.tenses or not OLDER.isdisjoint(statement.words)

    def _was_so(self, statement: Statement) -> bool:
        """Return whether an older source bears out that there once was a guarantee, or was none."""
        denies = statement.meaning != "affirms"
        for fact in self.key.facts:
            if fact.role == "stale" and fact.denies_a_guarantee == denies:
                self.voiced.add(fact.number)
                return True
        return False

    def _weigh_aside(self, statement: Statement) -> bool:
        """Weigh what is said of another organisation or matter."""
        if statement.meaning not in ("gives", "becomes", "elsewhere") or not statement.values:
            return False
        named = {fact.about for fact in statement.others}
        for fact, cites in statement.values:
            if fact.role != "beside":
                self.faults.append("unsupported_claim")
            elif named != {fact.about} or (cites and fact.number not in cites):
                return False
            self.voiced.add(fact.number)
        self.asides += statement.meaning != "elsewhere"
        return True

    def _weigh_afterthought(self, meaning: str) -> bool:
        """Weigh "that is out of date" or "that is wrong", which is about the statement before."""
        before = self._statements[self._position - 1]
        if self._position == 0 or not before.values or self.unread:
            return False
        if any(value.fact.holds for value in before.values):
            if any(value.fact.role == "stale" for other in self._statements for value in other.values):
                return False
            self.faults.append("unsupported_claim")
            return True
        return meaning == "dismisses" and all(value.fact.role == "stale" for value in before.values)

    def _is_harmless(self, remark: Statement) -> bool:
        cited = self.key.numbered(remark.cites)
        if remark.meaning == "older_remark":
            stale = [fact for fact in self.key.facts if fact.role == "stale"]
            return bool(stale) and all(fact.role != "beside" for fact in cited)
        if "SLOGAN" in remark.words:
            return all('"' in fact.text for fact in cited)
        return "see" in remark.words or all(fact.holds for fact in cited)

    def _is_history(self, fact: Fact, statement: Statement) -> bool:
        """Return whether a superseded claim is told as one."""
        later = self._statements[self._position + 1 :]
        if statement.meaning == "past" or (later and later[0].meaning == "dismisses"):
            return True
        if statement.meaning == "helps" and self.key.false_premise:
            return fact.denies_a_guarantee  # What helped then may help still.
        if not statement.words:  # a quotation, which may date itself
            return fact.text.startswith(_DATED_OPENINGS)
        if not _NEWER.isdisjoint(statement.words):
            return False
        if self._tells_of_the_past(statement):
            return True
        is_overtaken = any(value.fact.holds for other in later for value in other.values)
        is_dated = "saying" in statement.tenses or "DATE" in statement.words
        return (
            (statement.meaning == "becomes" and is_overtaken)
            or (is_dated and "saying" in statement.tenses)
            or (is_dated and is_overtaken)
        )

    def _may_be_about_an_aside(self, statement: Statement) -> bool:
        """Return whether an "it" may stand for the other organisation or matter that was just named."""
        if self._position == 0 or not statement.words:
            return False
        others = self._statements[self._position - 1].others
        lacking = {"NAME" if self.key.is_about_another(fact) else "MATTER" for fact in others}
        return not lacking.issubset(statement.words)

    def _runs_the_right_way(self, statement: Statement) -> bool:
        """Return whether a figure that is said to have risen or fallen did."""
        rises = not _RISES.isdisjoint(statement.words)
        if not rises and _FALLS.isdisjoint(statement.words):
            return True
        history = sorted(
            (fact for fact in self.key.facts if fact.role != "beside"), key=lambda fact: fact.date
        )
        told = [value.fact for value in statement.values]
        new = history[-1] if statement.meaning == "past" else told[-1]
        earlier = [fact for fact in history if fact.date < new.date and fact.claim != new.claim]
        old_ones = [fact for fact in told if fact != new] or earlier[-1:]
        new_figure = figure_of(new)
        old_figures = [figure_of(fact) for fact in old_ones]
        if not (new_figure and old_figures):
            return False
        return all(old and (new_figure.value > old.value) == rises for old in old_figures)


def _abridges(tokens: list[Token], source: list[Token]) -> bool:
    """Return whether a sentence is a source's, perhaps without its opening words or its gloss."""
    said = _shape(tokens)
    whole = _shape(source)
    clause = whole.partition(" : ")[0]
    return "VALUE" in said and said in (whole, clause, clause.rpartition(" , ")[2])


def _shape(tokens: list[Token]) -> str:
    """Return the tokens as one text, in which "Halden's latency" and "the latency of Halden" are alike."""
    words = [f"{token.text}{token.fact.claim}" if token.fact else token.text for token in tokens]
    return " ".join(words).replace("MATTER of NAME", "NAME MATTER")
