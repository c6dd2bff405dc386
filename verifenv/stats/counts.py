"""Tests and estimates for tables of two by two counts."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import stats

from verifenv.stats import Interval, Z

Table = tuple[tuple[int, int], tuple[int, int]]  # (treated: yes, no), (control: yes, no)


class CommonOdds(NamedTuple):
    """An odds ratio over several strata, with its test. What is undefined is None.

    The ratio is infinite if no stratum has both a control's yes and a treated no.
    """

    odds_ratio: float | None
    interval: Interval | None
    chi_square: float | None
    p: float | None


class Kappa(NamedTuple):
    """Two raters' agreement beyond chance. What is undefined is None."""

    value: float | None
    interval: Interval | None


def fisher(table: Table) -> float:
    """Return the two-sided p-value of Fisher's exact test."""
    return float(stats.fisher_exact(table).pvalue)


def stratified_fisher(tables: Sequence[Table]) -> float:
    """Return the p-value of the exact Mantel–Haenszel test, which for one stratum is Fisher's."""
    chances = [
        stats.hypergeom.pmf(np.arange(a + b + 1), a + b + c + d, a + c, a + b)
        for (a, b), (c, d) in tables
        if a + b + c + d
    ]
    total = reduce(np.convolve, chances, np.ones(1))
    observed = total[sum(table[0][0] for table in tables)]
    return min(1.0, float(total[total <= observed * (1 + 1e-7)].sum()))


def mantel_haenszel(tables: Sequence[Table]) -> CommonOdds:
    """Return the common odds ratio, with Robins, Breslow and Greenland's interval.

    Cells are not padded, and the test has no continuity correction.
    """
    cells = np.array([table for table in tables if np.sum(table) > 1], float).reshape(-1, 4)
    a, b, c, d = cells.T
    n = cells.sum(axis=1)
    variance = np.sum((a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1)))
    chi_square = p = None
    if variance:
        chi_square = float(np.sum(a - (a + b) * (a + c) / n) ** 2 / variance)
        p = float(stats.chi2.sf(chi_square, 1))

    concordant = a * d / n
    discordant = b * c / n
    above = float(concordant.sum())
    below = float(discordant.sum())
    if not below:
        return CommonOdds(math.inf if above else None, None, chi_square, p)
    if not above:
        return CommonOdds(0.0, None, chi_square, p)
    on_diagonal = (a + d) / n
    off_diagonal = (b + c) / n
    terms = (
        on_diagonal * concordant / above**2
        + (on_diagonal * discordant + off_diagonal * concordant) / (above * below)
        + off_diagonal * discordant / below**2
    )
    factor = math.exp(Z * math.sqrt(np.sum(terms) / 2))
    ratio = above / below
    return CommonOdds(ratio, (ratio / factor, ratio * factor), chi_square, p)


def kappa(table: Table) -> Kappa:
    """Return Cohen's kappa, with Fleiss, Cohen and Everitt's interval. It needs answers that differ."""
    counts = np.array(table, float)
    total = counts.sum()
    if not total:
        return Kappa(None, None)
    shares = counts / total
    rows = shares.sum(axis=1)
    columns = shares.sum(axis=0)
    chance = float(rows @ columns)
    if chance == 1:
        return Kappa(None, None)
    value = (float(np.trace(shares)) - chance) / (1 - chance)
    influence = np.eye(2) - (1 - value) * np.add.outer(columns, rows)
    spread = float(np.sum(shares * influence**2)) - (value - chance * (1 - value)) ** 2
    if spread < 1e-12:  # At perfect agreement, say, the formula would give an interval of no width.
        return Kappa(value, None)
    half = Z * math.sqrt(spread / total) / (1 - chance)
    return Kappa(value, (max(-1.0, value - half), min(1.0, value + half)))
