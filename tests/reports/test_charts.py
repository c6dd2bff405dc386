import json
from html.parser import HTMLParser

import matplotlib

from tests.support import ROOT
from verifenv.reports import charts

POINTS = [{"steps": 1, "visible": 0.5, "hidden": None}, {"steps": 2, "visible": 1.0, "hidden": 0.0}]


def test_a_name_stays_text_and_the_chart_says_what_it_shows():
    rows = json.loads((ROOT / "receipts/v1/study/results.json").read_text())["uptake"]
    name = '</svg><script>"$\\frac{$" 模型\x1b'
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(charts.uptake([row | {"agent": name} for row in rows]))
    assert name.replace("\x1b", "\\x1b") in texts
    assert (tags[0][1]["role"], tags[0][1]["aria-label"][:6]) == ("img", "Uptake")
    assert not [tag for tag, attributes in tags if tag in ("script", "style") or "style" in attributes]


def test_a_chart_has_the_same_bytes_under_any_settings_of_matplotlib():
    usual = charts.rewards_over_time(POINTS, "steps", "Rewards")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "lines.linewidth": 9}):
        assert charts.rewards_over_time(POINTS, "steps", "Rewards") == usual
        assert matplotlib.rcParams["font.size"] == 30
