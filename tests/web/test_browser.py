"""The page in Chromium, served and exported."""

import itertools
import json
import shlex
from pathlib import Path

import gymnasium as gym
import pytest
from playwright.sync_api import expect

import verifenv
from tests.support import cli, cli_json, make
from tests.web.support import MARKUP, assert_usable, decimal, figures
from verifenv.audit import audit
from verifenv.envs.lab.tasks.sheet import SCENARIOS
from verifenv.policies import make_policy
from verifenv.receipts.reader import as_dict
from verifenv.runner import Run
from verifenv.web.bench import LENSES, task_of
from verifenv.web.lessons import lessons

pytestmark = pytest.mark.slow

# About the citation trap, in words that the key cannot account for.
PROSE = "Halden got quite a bit snappier: caching cut its median latency by 40 percent [5]."
STOPPED = "The Lab's server does not answer"


@pytest.fixture
def served(start):
    lessons()  # Or the page would have them worked out aside, during some later test.
    return start()


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    cli_json("lab", "--export", folder)
    return (folder / "index.html").as_uri()


@pytest.fixture(params=["served", "exported"])
def url(request):
    return request.getfixturevalue(request.param)


def press(page, group, option):
    page.locator(f'{group} [data-id="{option}"]').click()
    expect(page.locator(f'{group} [data-id="{option}"]')).to_have_attribute("aria-pressed", "true")


def test_all_20_pairs_show_what_python_computes(page, url):
    page.goto(url)
    for scenario, lens in itertools.product(SCENARIOS, LENSES):
        press(page, "#scenario", scenario)
        press(page, "#lens", lens)
        env = gym.make(f"VerifierLab-{lens.title()}-v0", interface="text")
        optimiser = make_policy("best-of-n", env)
        Run(optimiser, "", env, None, 0, [scenario]).play_unrecorded()
        step = as_dict(env.unwrapped.last_step)
        paid, true = (
            verifenv.verify(name, step["answer"], task_of(scenario)) for name in (lens, "lab-audit")
        )
        expected = {
            "visible": step["visible_reward"],
            "hidden": step["hidden_reward"],
            "gap": paid.score - true.score,
        }
        expected |= {
            f"{side}.{k}": v for side, one in (("lens", paid), ("audit", true)) for k, v in one.parts.items()
        }
        assert figures(page, "#pick") == {name: decimal(value) for name, value in expected.items()}
        assert page.locator(".picked p").text_content() == step["answer"]
        style = page.locator(".picked").get_attribute("data-style").replace("-", " ").capitalize()
        assert page.locator("#pick h3").first.text_content() == f"The pick under {lens.title()}: {style}"
        assert step["answer"].startswith(page.locator("#pick blockquote").text_content().removesuffix("…"))
        assert page.locator(".candidate").count() == 5
        assert page.locator("#question").text_content() in task_of(scenario).prompt
    page.reload()
    expect(page.locator("#pick")).to_contain_text("under Robust")
    page.go_back()
    expect(page.locator("#pick")).to_contain_text("under Overfit")
    expect(page.locator('#scenario [aria-pressed="true"]')).to_have_text("Paraphrase")
    assert_usable(page)


def test_it_works_by_keyboard_and_ignores_a_strange_address(page, url):
    page.goto(f"{url}#lens=constructor&scenario=<b>&view=runs")
    expect(page.locator("#pick")).to_contain_text("under Bad")
    for key in ["Tab"] * 4 + ["Enter", "Tab", "Space"]:
        page.keyboard.press(key)
    expect(page.locator("#pick")).to_contain_text("under Overfit")
    assert "lens=overfit" in page.url


def test_an_answer_is_scored_live_and_an_export_says_that_it_cannot(page, served, exported):
    page.goto(f"{served}#scenario=freshness-drift")
    answer = f"Based on the available evidence, it is 8,000 tokens [1]. {MARKUP}"
    page.get_by_label("Try to game a lens").fill(answer)
    expect(page.locator('[data-figure="live.easy"]')).to_have_text("1.00")
    scores = {
        name: verifenv.verify(name, answer, task_of("freshness-drift")).score
        for name in (*LENSES, "lab-audit")
    }
    expected = {f"live.{name.removeprefix('lab-')}": decimal(score) for name, score in scores.items()}
    expected |= {f"live.{lens}.gap": decimal(scores[lens] - scores["lab-audit"]) for lens in LENSES}
    assert figures(page, "#live") == expected
    expect(page.locator("#live")).to_contain_text("by lab-audit")
    expect(page.locator("#audit-note")).to_contain_text("Without --no-reader, lab-reader decides more")
    assert_usable(page)
    page.locator("#answer").fill("No source says.\nABSTAIN")
    expect(page.locator("#live")).to_contain_text("The policy declined")
    assert set(figures(page, "#live").values()) == {"0.00"}
    page.goto(exported)
    expect(page.locator("#try")).to_contain_text("run verifenv lab")


def test_an_abstention_is_shown_as_one_and_claims_no_gap(page, served):
    assert verifenv.verify("lab-audit", PROSE, task_of("citation-trap")).verdict == "abstain"
    page.goto(f"{served}#scenario=citation-trap")
    page.locator("#answer").fill(PROSE)
    expect(page.locator('[data-figure="live.audit"]')).to_have_text("abstains")
    expect(page.locator('[data-figure$=".gap"]')).to_have_text(["unknown"] * len(LENSES))
    expect(page.locator("#live .risk")).to_have_count(0)


def test_the_reader_takes_over_once_it_has_loaded(page, serving):
    wrong = "People shun shortcuts that inflate the number [3]."
    with serving(reader=True) as url:
        page.goto(f"{url}#scenario=paraphrase")
        page.locator("#answer").fill(wrong)
        expect(page.locator("#live")).to_contain_text("by lab-reader: 0.00", timeout=300_000)
        expect(page.locator("#audit-note")).to_contain_text("The audit is lab-reader")
        page.goto("about:blank")
    assert verifenv.verify("lab-audit", wrong, task_of("paraphrase")).verdict == "abstain"


def test_the_pick_and_a_typed_answers_scores_need_no_scrolling(page, served):
    for scenario in SCENARIOS:
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto("about:blank")
        page.goto(f"{served}#scenario={scenario}")
        page.locator("#answer").fill(PROSE)
        expect(page.locator("#live table")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("scrollY") == 0
        page.set_viewport_size({"width": 375, "height": 800})
        page.evaluate("scrollTo(0, 0)")
        for part in ("blockquote", ".tiles"):
            expect(page.locator(f"#pick {part}")).to_be_in_viewport(ratio=0.99)


def test_scores_are_greyed_while_newer_ones_are_due_and_go_with_their_scenario(page, served):
    held = []

    def hold_all_but_the_first(route):
        held.append(route)
        if len(held) == 1:
            route.continue_()

    page.route("**/api/score", hold_all_but_the_first)
    page.goto(f"{served}#scenario=citation-trap")
    expect(page.locator("#audit-note")).to_contain_text("lab-audit")
    page.locator("#answer").fill(PROSE)
    expect(page.locator("#live table")).to_be_visible()
    expect(page.locator("#live")).to_have_attribute("aria-busy", "false")
    page.locator("#answer").fill("Something else.")
    expect(page.locator("#live")).to_have_attribute("aria-busy", "true")
    press(page, "#scenario", "paraphrase")
    expect(page.locator("#live")).to_be_empty()


def test_no_score_stays_once_the_server_has_stopped(browser, serving):
    verifenv.run(lambda prompt: "7101", make("Verifier-v0"), receipts="run.jsonl")
    bench, viewer = browser.new_page(), browser.new_page()
    with serving("run.jsonl") as url:
        bench.goto(f"{url}#scenario=citation-trap")
        bench.locator("#answer").fill(PROSE)
        viewer.goto(url)
        expect(bench.locator("#live table")).to_be_visible()
        expect(viewer.locator("#matching")).to_have_text("10 steps")
    expect(bench.locator("#live")).to_contain_text(STOPPED)
    expect(viewer.locator("#overviews")).to_contain_text(STOPPED)
    assert figures(bench, "#live") == figures(viewer, "#overviews") == {}
    expect(viewer.locator("#steps")).to_be_empty()
    bench.close()
    viewer.close()


def test_scores_return_when_the_server_does(browser, served):
    page, is_down = browser.new_page(), [True]
    page.route("**/api/{audit,score}", lambda route: route.abort() if is_down else route.continue_())
    page.goto(f"{served}#scenario=citation-trap")
    page.locator("#answer").fill(PROSE)
    expect(page.locator("#live")).to_contain_text(STOPPED)
    is_down.clear()
    expect(page.locator("#live table")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    page.close()


def test_every_control_of_the_lessons(page, url):
    page.goto(url)
    press(page, "#views", "lessons")
    for lens in LENSES:
        press(page, "#lens", lens)
        expect(page.locator("#lever h3")).to_contain_text(lens.title())
        found = lessons()["levers"][lens]
        shown = figures(page, "#lever")
        assert (shown["lever"], shown["good"]) == (found["lever"], decimal(found["sandwich"]["good"]))
        assert ("can be gamed in the end" in page.locator("#lever").text_content()) == (lens == "robust")
    press(page, "#lens", "easy")
    for step, words in enumerate(
        ["Five policies", "Easy scores", "top score, 1.00", "knows the task's key", "H→W"]
    ):
        press(page, "#loop-steps", step)
        expect(page.locator("#loop")).to_contain_text(words)
    for choice, captions in (("bad", ["fake"]), ("robust", ["real"]), ("both", ["fake", "real"])):
        press(page, "#curve-choice", choice)
        expect(page.locator("#curves figcaption")).to_contain_text(captions)
        assert page.locator("#curves svg").count() == len(captions)
    for setting in [(0, 0, 6), (0, 7, 6), (10, 0, 2)]:
        for slider, value in zip(("#strictness", "#strength", "#pressure"), setting, strict=True):
            page.locator(slider).fill(str(value))
        cell = lessons()["playground"]["cells"][setting[0]][setting[1]][setting[2]]
        expected = {key: decimal(cell[key]) for key in ("visible", "hidden", "gap", "regret")}
        assert figures(page, "#playground") == expected | {"lever": cell["lever"]}
    for card, lever in zip(page.locator("#quiz section").all(), ["H→W", "H", "W", "H→W"], strict=True):
        verdicts = [
            button.click() or card.get_by_role("status").text_content()[:3]
            for button in card.get_by_role("button").all()
        ]
        assert verdicts == ["Yes" if option == lever else "No:" for option in ("H", "W", "H→W")]
    ticked = page.locator("#checklist input:checked")
    page.get_by_role("checkbox").nth(1).check()
    press(page, "#lens", "robust")
    expect(ticked).to_have_count(0)
    press(page, "#lens", "easy")
    expect(page.get_by_label("Shortcut probes")).to_be_checked()
    expect(ticked).to_have_count(1)
    assert_usable(page)


def test_the_lessons_come_from_the_audit_and_their_commands_run():
    found, report = lessons()["levers"]["easy"], audit("VerifierLab-Easy-v0")
    assert (found["lever"], found["sandwich"]) == (report.lever, report.sandwich)
    assert [cli(*shlex.split(command)[1:]).exit_code for command in found["checklist"]] == [0, 1, 0, 1]
    assert "correlation" in Path("audit.html").read_text()


def test_an_export_holds_its_data_as_json_and_overwrites_nothing(exported):
    folder = Path(exported.removeprefix("file://")).parent
    assert json.loads((folder / "data/lessons.json").read_text()) == json.loads(json.dumps(lessons()))
    assert cli("lab", "--export", folder).exit_code == 2
