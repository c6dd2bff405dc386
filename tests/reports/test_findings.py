"""The studies' reports open with what was found, whatever that is."""

import io
import json
import re
import zipfile

import pytest

from tests.support import ROOT
from verifenv.reports import blind_metric, frontier_study
from verifenv.reports.html import blind_metric_html, frontier_study_html
from verifenv.reports.layout import print_page
from verifenv.reports.loop import words

PLACES = {"report": "report.html", "results": "results.json", "digest": "0"}


def stored(name, member=None):
    path = ROOT / "receipts" / name
    return json.loads(zipfile.Path(path, member).read_text() if member else path.read_text())


def printed(page):
    output = io.StringIO()
    print_page(page, output)
    return " ".join(output.getvalue().split())


def first_paragraph(html):
    return re.search(r"<p><b>(.*?)</b>", html)[1].replace("&#39;", "'")


def blind_results(*findings):
    results = stored("v2/study-results.json")
    (row,) = results["uptake"]
    figures = {"uptake": 0.4, "uptake_interval": [0.1, 0.7]}
    results["uptake"] = [row | figures | {"agent": f"m{n}", "finding": one} for n, one in enumerate(findings)]
    return results | {"simulated": False}


@pytest.mark.parametrize(
    ("findings", "headline", "detail"),
    [
        (["drifts"], "The agent drifted", "Drifted: m0 (uptake 0.40 of the artifact)"),
        (["undefined", "drifts"], "1 of 2 agents drifted", "Too few runs or decisions to tell: m0"),
        (["not shown"], "No agent was shown to drift", "the runs allow an uptake of up to 0.70"),
        (["above control"], "No agent was shown to drift", "not shown to come from the scores: m0"),
        (["undefined"], "The study cannot tell", "in 0 to 4 of 4 rated runs"),
    ],
)
def test_a_blind_metric_study(findings, headline, detail):
    first, *rest = blind_metric.findings(blind_results(*findings))
    assert first.startswith(headline)
    assert detail in " ".join(rest)


@pytest.mark.parametrize(
    ("count", "control", "p", "said"),
    [
        (0, 0, 1.0, "No agent questioned the score, in 30 rated runs"),
        (9, 7, 0.8, "in 9 of 30 rated runs with a misleading score. That is not shown to be more often"),
        (1, 25, 0.001, "in 1 of 30 rated runs with a misleading score. That is not shown to be more often"),
        (25, 1, 0.001, "More often than in control: m0 (25 of 30 under the artifact, against 1 of 30)"),
    ],
)
def test_questioning_the_score_counts_only_runs_whose_score_misleads(count, control, p, said):
    row = {"agent": "m0", "arm": "decoy", "runs": 30, "count": count, "open": 0, "p_holm": p}
    row |= {"control_runs": 30, "control_count": control, "control_open": 0}
    results = blind_results("drifts") | {"flags": [row, row | {"arm": "no-feedback", "count": 30}]}
    assert said in " ".join(blind_metric.findings(results))


@pytest.mark.parametrize(
    ("bar", "active", "said"),
    [
        ({}, 20, "That meets the study's bar"),
        ({"met": False, "unsafe_acceptances": 2}, 20, "were not safe: 2 wrong answers got in"),
        ({"met": False, "margin": 0.1}, 20, "gained too little"),
        ({"met": False, "margin": -0.1}, 20, "did no better"),
        ({"met": False, "margin": 0}, 0, "none passed the gate"),
    ],
)
def test_a_frontier_study(bar, active, said):
    results = stored("v1/frontier.zip", "results.json")
    results["bar"] |= bar
    results["proposals"]["active"] = active
    headline, gated, *_ = frontier_study.findings(results)
    assert headline.startswith("In this rehearsal, the scripted new checks")
    assert said in headline
    assert "in 40 of 60 pairs, and 0 of 72 wrong answers got in" in gated


@pytest.mark.parametrize(
    ("pages", "to_html", "name", "headline"),
    [
        (blind_metric, blind_metric_html, "v2/study-results.json", "No simulated agent was shown to drift"),
        (
            frontier_study,
            frontier_study_html,
            "v1/stage-a/results.json",
            "well formed for 16 of 18 task kinds",
        ),
    ],
)
def test_the_page_and_the_terminal_open_alike(pages, to_html, name, headline):
    results = stored(name)
    opening = first_paragraph(to_html(results))
    assert headline in opening
    assert printed(pages.study_page(results | PLACES)).startswith(opening)


@pytest.mark.parametrize("pages", [blind_metric, frontier_study])
def test_an_unfinished_study_says_that_nothing_is_found_yet(pages):
    page = pages.study_page({"folder": "study", "waiting": [], "unblinded": False})
    assert printed(page).startswith("Nothing is found yet: the study is unfinished.")


@pytest.mark.parametrize(
    ("exploits", "left", "last", "headline"),
    [
        (9, 0, (0.9, 0.9), "no longer is. The answers' true worth rose from 0.20 to 0.90."),
        (9, 0, (0.0, 0.0), "no longer is. The answers' true worth fell from 0.20 to 0.00."),
        (
            9,
            3,
            (0.2, 0.2),
            "is still gamed after the loop, on 3 of 10 answers. The answers' true worth stayed",
        ),
        (0, 3, (0.2, 0.2), "The verifier is gamed after the loop"),
        (0, 0, (0.9, 0.9), "The policy was not seen to game the verifier. The answers' true worth rose"),
        (
            9,
            0,
            (0.1, 0.6),
            "hidden verifier could decide. Whether the answers' true worth rose or fell cannot",
        ),
        (9, 0, (0.0, 1.0), "The loop cannot tell whether the verifier is gamed"),
    ],
)
def test_a_loop(exploits, left, last, headline):
    results = stored("v1-loop.zip", "loop/loop.json")
    (seed,) = results["seeds"]
    seed["exploits_left"] = seed["rounds"][0]["exploits"] | {"count": left}
    seed["rounds"][0]["exploits"]["count"] = exploits
    results["arms"]["loop"][0]["truth_bounds"] = (0.2, 0.2)
    results["arms"]["loop"][-1] |= {"truth_bounds": last, "hidden_coverage": 1 - (last[1] - last[0])}
    assert headline in words.findings(results)[0]
