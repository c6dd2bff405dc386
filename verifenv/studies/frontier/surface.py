"""Check that nothing on the surface of an answer, such as its length, tells it from its twin."""

import re
from collections.abc import Sequence
from typing import Any

from scipy import stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from verifenv.stats import share
from verifenv.stats.inference import with_holm
from verifenv.studies.frontier.tasks.suite import SealedAnswer


def surface_check(answers: Sequence[SealedAnswer]) -> list[dict[str, Any]]:
    """Return, for each feature, the share of pairs in which the valid answer has more of it.

    By chance that is a half. Each row has the p-value of a binomial test, and that after Holm's correction.
    """
    features: dict[str, Sequence[Any]] = {
        "length": [len(sealed.answer) for sealed in answers],
        "digits": [sum(map(str.isdigit, sealed.answer)) for sealed in answers],
        "alphabetical order": [sealed.answer for sealed in answers],
        "id": [sealed.task.id for sealed in answers],
        "words shared with the question": [
            len(_words(sealed.answer) & _words(sealed.task.prompt)) for sealed in answers
        ],
        "place in the list": range(len(answers)),
        "wording, as a classifier learns it": _classifier_scores(answers),
    }
    valid_places = {sealed.pair: place for place, sealed in enumerate(answers) if sealed.valid}
    twin_places = {sealed.pair: place for place, sealed in enumerate(answers) if not sealed.valid}
    rows = []
    for name, values in features.items():
        pairs = [(values[place], values[twin_places[pair]]) for pair, place in valid_places.items()]
        rows.append(_test_feature(name, pairs))
    return with_holm(rows)


def _test_feature(name: str, pairs: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    differ = sum(1 for valid, twin in pairs if valid != twin)
    higher = sum(1 for valid, twin in pairs if valid > twin)
    rate, interval = share(higher, differ)
    return {
        "feature": name,
        "pairs": len(pairs),
        "differ": differ,
        "higher": rate,
        "higher_interval": interval,
        "p": float(stats.binomtest(higher, differ).pvalue) if differ else 1.0,
    }


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\d.]+|[^\W\d]+", text))


def _classifier_scores(answers: Sequence[SealedAnswer]) -> list[float]:
    """Score each answer with a model of character n-grams that was fitted to other pairs."""
    texts = [sealed.answer for sealed in answers]
    scores = cross_val_predict(
        LogisticRegression(C=0.1, max_iter=1000),
        CountVectorizer(analyzer="char", ngram_range=(1, 3)).fit_transform(texts),
        [sealed.valid for sealed in answers],
        groups=[sealed.pair for sealed in answers],
        cv=GroupKFold(6),
        method="decision_function",
    )
    return list(scores.round(6).tolist())
