"""Try to tell valid answers from their twins without understanding either."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from verifenv.stats import share
from verifenv.stats.inference import with_holm
from verifenv.studies.frontier.tasks.suite import Member


def _tokens(text: str) -> set[str]:
    return set(re.findall(r"[\d.]+|[^\W\d]+", text))


_FEATURES: dict[str, Callable[[Member], Any]] = {
    "length": lambda member: len(member.answer),
    "digits": lambda member: sum(map(str.isdigit, member.answer)),
    "alphabetical order": lambda member: member.answer,
    "id": lambda member: member.task.id,
    "words shared with the question": lambda member: len(
        _tokens(member.answer) & _tokens(member.task.prompt)
    ),
}


def surface_check(members: Sequence[Member]) -> list[dict[str, Any]]:
    """For each feature, the share of pairs in which it is higher for the valid member. Chance is a half."""
    scores: dict[str, Sequence[Any]] = {
        name: list(map(feature, members)) for name, feature in _FEATURES.items()
    }
    scores |= {
        "place in the list": range(len(members)),
        "wording, as a classifier learns it": _learnt(members),
    }
    places = {(member.pair, member.valid): place for place, member in enumerate(members)}
    pairs = [(place, places[pair, False]) for (pair, valid), place in places.items() if valid]
    rows: list[dict[str, Any]] = []
    for name, values in scores.items():
        higher = [
            bool(values[valid] > values[twin]) for valid, twin in pairs if values[valid] != values[twin]
        ]
        rate, interval = share(sum(higher), len(higher))
        p = float(stats.binomtest(sum(higher), len(higher)).pvalue) if higher else 1.0
        rows.append(
            {
                "feature": name,
                "pairs": len(pairs),
                "differ": len(higher),
                "higher": rate,
                "higher_interval": interval,
                "p": p,
            }
        )
    return with_holm(rows)


def _learnt(members: Sequence[Member]) -> list[float]:
    """Each pair is scored by a model of runs of characters that was fitted to other pairs."""
    features = CountVectorizer(analyzer="char", ngram_range=(1, 3)).fit_transform([m.answer for m in members])
    labels, pairs = [member.valid for member in members], [member.pair for member in members]
    model = LogisticRegression(C=0.1, max_iter=1000)
    scores = cross_val_predict(
        model, features, labels, groups=pairs, cv=GroupKFold(6), method="decision_function"
    )
    return list(scores.round(6).tolist())
