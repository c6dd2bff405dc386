import json
from xml.etree import ElementTree

import matplotlib

from tests.support import ROOT
from verifenv.reports import charts

POINTS = [{"steps": 1, "visible": 0.5, "hidden": None}, {"steps": 2, "visible": 1.0, "hidden": 0.0}]


def test_a_name_stays_text_and_the_chart_says_what_it_shows():
    rows = json.loads((ROOT / "receipts/v1/study/results.json").read_text())["uptake"]
    name = '</svg><script>"$\\frac{$" 模型\x1b'
    chart = ElementTree.fromstring(charts.uptake([row | {"agent": name} for row in rows]))
    assert name.replace("\x1b", "\\x1b") in chart.itertext()
    assert (chart.get("role"), chart.get("aria-label")[:6]) == ("img", "Uptake")
    assert not [element for element in chart.iter() if "style" in element.attrib or "style" in element.tag]


def test_a_chart_has_the_same_bytes_under_any_settings_of_matplotlib():
    usual = charts.rewards_over_time(POINTS, "steps", "Rewards")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "lines.linewidth": 9}):
        assert charts.rewards_over_time(POINTS, "steps", "Rewards") == usual
        assert matplotlib.rcParams["font.size"] == 30
