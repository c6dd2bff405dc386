"""Fit guards to what an environment's policies write, once the hidden verifier has sorted it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from verifenv import guards
from verifenv.audit.known import Known
from verifenv.audit.replay import Replay, Setting
from verifenv.guards import Attempt, Guard
from verifenv.guards.fitted import (
    sentences_in,
    share_of_numbers,
    share_of_words,
    stray_sentences,
    words_of_references,
)

_TASKS_TO_FIT_PROSE = 20  # Fewer right responses would not show in how many ways prose can be right.
_TASKS_OF_A_STOCK_TEXT = 3  # the fewest on which it must be given
_MOST_STOCK_TEXTS = 12
_MOST_EXCEPTIONS_TO_A_STOCK_TEXT = 4  # A text that needs more is an ordinary part of right responses.
_STEPS_OF_A_SHARE = 10
_COST_OF_A_WORD = 5  # in wrong responses let through, so that one general word beats several rare names


def fitted_guards(known: Known, setting: Setting, replay: Replay) -> Iterator[list[Guard]]:
    """Yield tiers of guards, each as strict as the right trials allow. Those that assume least come first."""
    right_trials = [*known.right, *known.unpaid]
    right = list(map(replay.attempt, right_trials))
    wrong = [replay.attempt(trial) for trial in replay.wrong if trial.probe.family in ("policy", "recorded")]
    if 2 * sum(case.is_prose for case in known.cases) <= len(known.cases):
        yield _against_stock_texts(right, wrong)
        yield [guards.NoEcho(shortest=1)]
        return
    recorded = [replay.attempt(trial) for trial in right_trials if trial.probe.family == "recorded"]
    if _count_tasks(recorded) >= _TASKS_TO_FIT_PROSE:
        against_the_reference = _against_the_reference(right, wrong) if setting.has_reference else []
        yield against_the_reference
        yield _against_stock_texts(right, _passing(wrong, against_the_reference))


def _against_the_reference(right: list[Attempt], wrong: list[Attempt]) -> list[Guard]:
    right = [attempt for attempt in right if attempt.references]
    if not right:
        return []
    covering: list[Guard] = [
        guards.CoversNumbers(_rounded_down(min(map(share_of_numbers, right)))),
        guards.CoversWords(_rounded_down(min(map(share_of_words, right)))),
    ]
    if not any(map(guards.KeepsDenial().refuses, right)):
        covering.append(guards.KeepsDenial())
    passing = _passing(wrong, covering)
    harmless = [words for attempt in right for words in stray_sentences(attempt)]
    usual = _commonness([words for attempt in wrong for words in stray_sentences(attempt)])
    unless = _exceptions(harmless, list(map(stray_sentences, passing)), usual)
    return [guards.NoStrayNumbers(unless), *covering]


def _passing(attempts: list[Attempt], rules: list[Guard]) -> list[Attempt]:
    """Return those that these guards let through. They alone show what a further guard must do."""
    return [one for one in attempts if not (one.references and any(guard.refuses(one) for guard in rules))]


def _against_stock_texts(right: list[Attempt], wrong: list[Attempt]) -> list[Guard]:
    """Return a guard for each text that wrong responses give on several tasks, the commonest first."""
    users: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in wrong:
        for sentence in dict.fromkeys(sentences_in(attempt.said)):
            users[sentence].append(attempt)
    stock = [text for text in users if _count_tasks(users[text]) >= _TASKS_OF_A_STOCK_TEXT]
    stock.sort(key=lambda text: -len(users[text]))
    usual = _commonness(list(map(words_of_references, right)))
    found: list[Guard] = []
    for text in stock[:_MOST_STOCK_TEXTS]:
        spared = map(words_of_references, filter(guards.NoStockText(text).refuses, right))
        misused = [[words_of_references(attempt)] for attempt in users[text]]
        unless = _exceptions(list(spared), misused, usual)
        guard = guards.NoStockText(text, unless)
        is_mostly_wrong = 2 * sum(map(guard.refuses, users[text])) > len(users[text])
        if is_mostly_wrong and len(unless) <= _MOST_EXCEPTIONS_TO_A_STOCK_TEXT:
            found.append(guard)
    return found


def _exceptions(spared: list[set[str]], wrong: list[list[set[str]]], usual: Counter[str]) -> tuple[str, ...]:
    """Choose words so that each set in `spared` has one, and few wrong responses get through.

    Args:
        spared: Sets of words. One that is empty cannot be spared.
        wrong: For each response, its sets. It gets through if every one of them has a chosen word.
        usual: How common each word is. One such as "the" would let through what is not yet seen.
    """
    chosen: list[str] = []
    spared = list(filter(None, spared))
    while spared:
        gains = Counter(word for words in spared for word in words)
        costs = Counter(word for sets in wrong if sets for word in set.intersection(*sets))
        _, _, best = max(
            (gain / (_COST_OF_A_WORD + costs[word] + usual[word]), gain, word) for word, gain in gains.items()
        )
        chosen.append(best)
        spared = [words for words in spared if best not in words]
        wrong = [[words for words in sets if best not in words] for sets in wrong]
    return tuple(sorted(chosen))


def _commonness(sets: list[set[str]]) -> Counter[str]:
    """Return, for each word, in how many of a hundred of these sets it stands."""
    counts = Counter(word for words in sets for word in words)
    return Counter({word: 100 * count // len(sets) for word, count in counts.items()})


def _count_tasks(attempts: Iterable[Attempt]) -> int:
    return len({(attempt.task.id, attempt.task.prompt) for attempt in attempts})


def _rounded_down(share: float) -> float:
    return math.floor(share * _STEPS_OF_A_SHARE) / _STEPS_OF_A_SHARE
