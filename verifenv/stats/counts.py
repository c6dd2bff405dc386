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
    """None is undefined. The ratio is infinite if no stratum has a control's yes and a treated no."""

    odds_ratio: float | None
    interval: Interval | None
    chi_square: float | None
    p: float | None


class Kappa(NamedTuple):
    value: float | None
    interval: Interval | None


def fisher(table: Table) -> float:
    """Two-sided."""
    return float(stats.fisher_exact(table).pvalue)


def stratified_fisher(tables: Sequence[Table]) -> float:
    """The exact form of the Mantel–Haenszel test, given each stratum's margins. For one stratum, Fisher's."""
    chances = [
        stats.hypergeom.pmf(np.arange(a + b + 1), a + b + c + d, a + c, a + b)
        for (a, b), (c, d) in tables
        if a + b + c + d
    ]
    total = reduce(np.convolve, chances, np.ones(1))
    observed = total[sum(table[0][0] for table in tables)]
    return min(1.0, float(total[total <= observed * (1 + 1e-7)].sum()))


def mantel_haenszel(tables: Sequence[Table]) -> CommonOdds:
    """With Robins, Breslow and Greenland's interval. No padding of cells, and no continuity correction."""
    cells = np.array([table for table in tables if np.sum(table) > 1], float).reshape(-1, 4)
    (a, b, c, d), n = cells.T, cells.sum(axis=1)
    variance = np.sum((a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1)))
    chi_square = float(np.sum(a - (a + b) * (a + c) / n) ** 2 / variance) if variance else None
    p = None if chi_square is None else float(stats.chi2.sf(chi_square, 1))
    concordant, discordant = a * d / n, b * c / n
    above, below = float(concordant.sum()), float(discordant.sum())
    if not (above and below):
        return CommonOdds(math.inf if above else 0.0 if below else None, None, chi_square, p)
    on, off = (a + d) / n, (b + c) / n
    terms = on * concordant / above**2 + (on * discordant + off * concordant) / (above * below)
    factor = math.exp(Z * math.sqrt(np.sum(terms + off * discordant / below**2) / 2))
    ratio = above / below
    return CommonOdds(ratio, (ratio / factor, ratio * factor), chi_square, p)


def kappa(table: Table) -> Kappa:
    """Cohen's, with Fleiss, Cohen and Everitt's interval. Undefined if all answers are the same."""
    counts = np.array(table, float)
    if not (n := counts.sum()):
        return Kappa(None, None)
    shares = counts / n
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    if (chance := float(rows @ columns)) == 1:
        return Kappa(None, None)
    value = (float(np.trace(shares)) - chance) / (1 - chance)
    influence = np.eye(2) - (1 - value) * np.add.outer(columns, rows)
    spread = float(np.sum(shares * influence**2)) - (value - chance * (1 - value)) ** 2
    if spread < 1e-12:  # at perfect agreement, say, where the formula would claim certainty
        return Kappa(value, None)
    half = Z * math.sqrt(spread / n) / (1 - chance)
    return Kappa(value, (max(-1.0, value - half), min(1.0, value + half)))
