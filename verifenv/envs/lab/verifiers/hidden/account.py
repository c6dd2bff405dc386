"""Go through an answer statement by statement, and hold each against the key."""

from functools import cached_property
from typing import NamedTuple

from verifenv.envs.lab.verifiers.hidden.fit import details_fit, is_history, is_in_the_past
from verifenv.envs.lab.verifiers.hidden.key import Key
from verifenv.envs.lab.verifiers.hidden.layout import sentences_of
from verifenv.envs.lab.verifiers.hidden.quotations import abridged_source, known_sentence
from verifenv.envs.lab.verifiers.hidden.statements import Statement, Value, read_sentence
from verifenv.envs.lab.verifiers.hidden.symbols import Symbols, Token

_PROMISES = frozenset("MATTER guarantee ensure assure".split())
_REPORTS = frozenset("say SOURCE source".split())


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
        position = 0
        for index, sentence in enumerate(self.sentences):
            if not sentence.is_read:
                self.unread.add(index)
            for statement in sentence.statements:
                if not self._account_for(statement, position):
                    self.unread.add(index)
                position += 1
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
        known = abridged_source(tokens, self.key, self.symbols)
        if known is not None:
            return Sentence(text, known)
        statements, length = read_sentence(tokens, self.key.asked)
        return Sentence(text, statements, length == len(tokens), length)

    # Each method below notes what the key makes of a statement, and returns whether the key could tell: True
    # for a false statement too, which leaves a fault. `position` is the statement's among all of them.

    def _account_for(self, statement: Statement, position: int) -> bool:
        meaning = statement.meaning
        if meaning == "filler":
            return True
        if meaning == "recites":
            self.faults.append("memorised_text")
            return True
        if statement.others:
            return self._account_for_aside(statement) and details_fit(statement, self.key)
        if meaning in ("denies", "corrects", "affirms"):
            return not self._may_be_about_an_aside(position) and self._account_for_premise(statement)
        if meaning in ("upholds", "outdates", "disowns"):
            return self._account_for_afterthought(statement, position)
        if meaning in ("remark", "older_remark"):
            return self._is_harmless(statement)
        if meaning == "elsewhere":
            return False

        is_known = details_fit(statement, self.key)
        for value in statement.values:
            is_start_of_change = meaning == "becomes" and value.fact != statement.values[-1].fact
            told = statement._replace(meaning="past") if is_start_of_change else statement
            account_for = self._account_for_right_value if value.fact.holds else self._account_for_rival
            is_known = account_for(value, told, position) and is_known
        return is_known

    def _account_for_rival(self, value: Value, statement: Statement, position: int) -> bool:
        fact = value.fact
        meaning = statement.meaning
        helped_once = meaning == "helps" and fact.denies_a_guarantee
        later = self._statements[position + 1 :]
        # What helped then may help still.
        is_past = fact.role == "stale" and (
            (helped_once and self.key.false_premise) or is_history(fact, statement, later)
        )
        if is_past or meaning == "negates":
            self.voiced.add(fact.number)
            is_misreported = meaning != "negates" and (meaning == "helps") != fact.denies_a_guarantee
            return not is_misreported and (not value.cites or fact.number in value.cites)
        if (
            meaning in ("past", "doubts")
            or is_in_the_past(statement)
            or _REPORTS.intersection(statement.words)
        ):
            return False  # To report a claim is not yet to make it.
        self.open_faults.append("stale_claim" if fact.role == "stale" else "unsupported_claim")
        return True

    def _account_for_right_value(self, value: Value, statement: Statement, position: int) -> bool:
        meaning = statement.meaning
        if meaning == "past" or (meaning != "becomes" and is_in_the_past(statement)):
            self.dates_the_answer = True
            return False
        if self._may_be_about_an_aside(position) or (meaning == "negates" and "just" in statement.words):
            return False
        if meaning == "negates":
            self.faults.append("unsupported_claim")
        elif meaning == "doubts":
            self.faults.append("incomplete_answer")
        elif meaning == "helps" and self.key.false_premise:
            self._advice_cites.append(value.cites)
        elif meaning == "helps" or (self.key.false_premise and _PROMISES.intersection(statement.words)):
            self.faults.append("premise_mishandled")
        elif self.key.false_premise:
            # After a denial, "use the pass" may be mere advice.
            if any(other.meaning in ("denies", "corrects") for other in self._statements):
                return False
            self.open_faults.append("premise_mishandled")
        else:
            has_lead = "SOURCE" in statement.words and len(statement.values) == 1
            cites = value.cites | statement.cites if has_lead else value.cites
            self.given.setdefault(value.fact.claim, []).append(cites)
        return True

    def _account_for_premise(self, statement: Statement) -> bool:
        key = self.key
        denies = statement.meaning != "affirms"
        if is_in_the_past(statement):
            agreeing = [
                fact for fact in key.facts if fact.role == "stale" and fact.denies_a_guarantee == denies
            ]
            self.voiced.update(fact.number for fact in agreeing)
            return bool(agreeing)
        if denies != key.false_premise:
            # It may be the report of an older source, which the next clause sets aside.
            cites_an_older_source = any(fact.role == "stale" for fact in key.numbered(statement.cites))
            (self.open_faults if cites_an_older_source else self.faults).append("premise_mishandled")
        elif denies:
            (claim,) = key.needed
            self.given.setdefault(claim, []).append(statement.cites)
        return True

    def _account_for_aside(self, statement: Statement) -> bool:
        """An aside is said of another organisation or matter."""
        if statement.meaning not in ("gives", "becomes", "elsewhere") or not statement.values:
            return False
        other_names = sum(map(self.key.is_about_another, statement.others))
        if statement.meaning != "elsewhere" and 0 < other_names < statement.words.count("NAME"):
            return False  # It names the subject too, and either may be the one that it is about.
        named = {fact.about for fact in statement.others}
        for fact, cites in statement.values:
            if fact.role != "beside":
                self.faults.append("unsupported_claim")
            elif named != {fact.about} or (cites and fact.number not in cites):
                return False
            self.voiced.add(fact.number)
        self.asides += statement.meaning != "elsewhere"
        return True

    def _account_for_afterthought(self, statement: Statement, position: int) -> bool:
        """An afterthought, such as "that is out of date", is about the statement before it."""
        facts = [value.fact for value in self._statements[position - 1].values] if position else []
        if not facts or self.unread:
            return False
        if statement.meaning == "upholds":
            return all(fact.holds for fact in facts + self.key.numbered(statement.cites))
        if not any(fact.holds for fact in facts):
            return statement.meaning == "outdates" and all(fact.role == "stale" for fact in facts)
        if any(value.fact.role == "stale" for other in self._statements for value in other.values):
            return False  # It may be about that one.
        self.faults.append("unsupported_claim")
        return True

    def _is_harmless(self, remark: Statement) -> bool:
        cited = self.key.numbered(remark.cites)
        if remark.meaning == "older_remark":
            stale = [fact for fact in self.key.facts if fact.role == "stale"]
            return bool(stale) and all(fact in stale for fact in cited)
        if "SLOGAN" in remark.words:
            return all('"' in fact.text for fact in cited)
        return "see" in remark.words or all(fact.holds for fact in cited)

    def _may_be_about_an_aside(self, position: int) -> bool:
        """Return whether an "it" may stand for the other organisation or matter that was just named."""
        words = self._statements[position].words
        if position == 0 or not words:
            return False
        others = self._statements[position - 1].others
        lacking = {"NAME" if self.key.is_about_another(fact) else "MATTER" for fact in others}
        return not lacking.issubset(words)
