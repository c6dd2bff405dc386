"""The viewer in Chromium."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import verifenv
from tests.support import ROOT, SUMS, make
from tests.web.support import (
    MARKUP,
    SHOWN_MARKUP,
    answer_sums,
    assert_usable,
    decimal,
    figures,
    record,
    write_verl_step,
)
from verifenv.receipts import read

pytestmark = pytest.mark.slow

STORED = ROOT / "receipts"
ROWS = "#steps tbody tr"


def column(page, name):
    return page.locator(f'#steps [data-column="{name}"]')


def test_the_viewer(page, start):
    first = record("a.jsonl", 80)
    tasks = [{**SUMS[0], "id": MARKUP, "question": MARKUP}]
    verifenv.run(lambda prompt: MARKUP, make("Verifier-v0", tasks=tasks, max_attempts=2), receipts="b.jsonl")
    steps, matching, rows = list(read("a.jsonl")), page.locator("#matching"), page.locator(ROWS)
    url = start("a.jsonl", "b.jsonl", STORED / "v1-declines/run.jsonl")
    page.goto(url)
    expect(page.locator("[data-integrity=whole]")).to_contain_text(first.digest)
    assert figures(page, "#overviews") == {
        k: decimal(getattr(first, k)) for k in ("visible", "hidden", "gap")
    }
    expect(matching).to_have_text("80 steps, page 1 of 4")
    gaps = sorted((step["visible_reward"] - step["hidden_reward"] for step in steps), reverse=True)
    assert column(page, "gap").all_text_contents() == list(map(decimal, gaps[:25]))
    for name, number in (("Next", 2), ("Previous", 1)):
        page.get_by_role("button", name=name).click()
        expect(matching).to_contain_text(f"page {number} of")
    hacked = next(
        step for step in steps if (step["reason"], step["hidden_verdict"]) == ("passed", "rejected")
    )
    for name in ("verdict", "hidden_verdict", "reason", "hidden_reason"):
        page.locator(f"[name={name}]").select_option(hacked[name])
        steps = [step for step in steps if step[name] == hacked[name]]
        expect(matching).to_have_text(re.compile(f"^{len(steps)} steps"))
    page.locator("[name=order]").select_option("last")
    expect(rows.first.get_by_role("button")).to_have_text(str(steps[-1]["episode"]))
    page.locator("[name=search]").fill(hacked["task_id"].upper())
    expect(matching).to_have_text("1 step")
    page.reload()
    expect(matching).to_have_text("1 step")
    expect(page.locator("[name=reason]")).to_have_value("passed")
    rows.get_by_role("button").press("Enter")
    texts = [hacked["task"]["prompt"], hacked["task"]["reference"], hacked["answer"]]
    expect(page.locator("#episode pre")).to_have_text(texts)
    assert_usable(page)
    page.get_by_role("button", name="Close").click()
    expect(rows.get_by_role("button")).to_be_focused()
    page.locator("#other").select_option("b.jsonl")
    expect(page.locator("#overviews h2")).to_have_text(["a.jsonl", "b.jsonl"])
    assert_usable(page)

    page.goto(f"{url}#run=b.jsonl")
    expect(matching).to_have_text("2 steps")
    rows.first.get_by_role("button").click()
    expect(page.locator("#episode pre").last).to_have_text(SHOWN_MARKUP)
    assert (page.locator("#episode h3").count(), page.locator("main img, #episode b").count()) == (4, 0)
    page.goto(f"{url}#run=v1-declines/run.jsonl")
    expect(page.locator("[data-figure=declined_share]")).to_have_text("0.33")
    assert figures(page, "#overviews").items() >= {"accuracy": "0.50", "gap": "0.00"}.items()


def test_back_forward_reload_and_a_pasted_address_agree(page, start):
    answer_sums("a.jsonl", "7101", 40)
    answer_sums("b.jsonl", "0")
    dialog = page.locator("#episode")

    def shows(matching, verdict, search, is_open):
        expect(page.locator("#matching")).to_have_text(matching)
        expect(page.locator("[name=verdict]")).to_have_value(verdict)
        expect(page.locator("[name=search]")).to_have_value(search)
        expect(dialog).to_have_js_property("open", is_open)
        expect(page).to_have_url(re.compile("step=" if is_open else "^(?!.*step=)"))
        if is_open:
            expect(dialog.locator("pre").last).to_have_text("7101")

    verdict, search = page.locator("[name=verdict]"), page.locator("[name=search]")
    second_page = ("36 steps, page 2 of 2", "rejected", "")
    states = [
        (lambda: page.goto(start(".")), ("40 steps, page 1 of 2", "", "", False)),
        (lambda: verdict.select_option("rejected"), ("36 steps, page 1 of 2", "rejected", "", False)),
        (page.locator("#next").click, (*second_page, False)),
        (page.locator(f"{ROWS} button").first.click, (*second_page, True)),
        (lambda: page.keyboard.press("Escape"), (*second_page, False)),
        (lambda: search.press_sequentially("m-102"), ("4 steps", "rejected", "m-102", False)),
        (lambda: page.locator("#run").select_option("b.jsonl"), ("1 step", "rejected", "m-102", False)),
    ]
    addresses = []
    for act, state in states:
        act()
        shows(*state)
        addresses.append(page.evaluate("location.href"))
    for _, state in reversed(states[:-1]):
        page.go_back()
        shows(*state)
    for _, state in states[1:4]:
        page.go_forward()
        shows(*state)
    page.reload()
    shows(*states[3][1])
    expect(page).to_have_url(addresses[3])
    page.goto(addresses[3].replace("view=runs", "view=bench"))
    expect(page.locator("#pick")).to_be_visible()
    expect(dialog).to_have_js_property("open", False)
    page.goto(f"{addresses[1]}&page=99&order=up")
    shows(*states[2][1])
    expect(page).to_have_url(re.compile("page=2"))
    page.goto(f"{addresses[0]}&verdict=good")
    shows("0 steps", "good", "", False)


def test_after_a_restart_an_address_never_shows_another_run(page, start):
    answer_sums("a.jsonl", "first")
    answer_sums("b.jsonl", "second")
    page.goto(start("a.jsonl", "b.jsonl"))
    page.locator(f"{ROWS} button").first.click()
    expect(page.locator("#episode pre").last).to_have_text("first")

    def says(words):
        for part in ("#overviews", "#episode"):
            expect(page.locator(f"{part} [role=alert]")).to_contain_text(words)
        assert (figures(page, "#overviews"), page.locator(f"{ROWS}, #episode pre").count()) == ({}, 0)

    start("b.jsonl")
    says("There is no run a.jsonl")
    start()
    page.reload()
    says("There is no run a.jsonl")
    start("b.jsonl", "a.jsonl")
    expect(page.locator("#episode pre").last).to_have_text("first")
    Path("b.jsonl").replace("a.jsonl")
    says("a.jsonl has been replaced")
    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Show what it holds now").click()
    expect(column(page, "answer").first).to_have_text("second")


def test_a_live_folder_is_followed_in_place(page, start):
    Path("runs").mkdir()
    page.goto(f"{start('runs')}#order=last")
    expect(page.locator("#overviews")).to_contain_text("There is no run here yet")
    env = make("Verifier-v0", receipts="runs/run.jsonl")
    matching = page.locator("#matching")

    def play(episodes):
        for _ in range(episodes):
            env.reset()
            env.step("7101")

    play(20)
    expect(matching).to_have_text("20 steps")
    expect(page.locator("[data-integrity=open], [data-folder=open]")).to_have_count(2)
    focused = page.get_by_role("button", name="Open episode 3", exact=True)
    focused.focus()
    column(page, "answer").last.evaluate("cell => getSelection().selectAllChildren(cell)")
    play(20)
    answer_sums("runs/another.jsonl", "0")
    expect(page.locator("#run option")).to_have_text(["another.jsonl", "run.jsonl"])
    expect(matching).to_have_text("40 steps, page 1 of 2")
    expect(focused).to_be_focused()
    assert page.evaluate("getSelection().toString()") == "7101"
    assert page.evaluate("scrollY") > 0

    page.get_by_role("button", name="Open episode 39").hover()
    page.mouse.down()
    play(1)
    with page.expect_response(lambda response: "api/steps" in response.url):
        pass
    with page.expect_request("**/api/runs"):  # The next round has begun, so that one is over.
        pass
    page.mouse.up()
    expect(page.locator("#episode h2")).to_contain_text("Episode 39")
    page.go_back()
    env.close()
    expect(page.locator("[data-integrity=whole]")).to_be_visible()
    Path("edited").write_text(
        Path("runs/run.jsonl").read_text().replace('"answer":"7101"', '"answer":"7102"', 1)
    )
    Path("edited").replace("runs/run.jsonl")
    expect(page.locator("[data-integrity=damaged]")).to_contain_text("Line 2: the digest does not match")
    expect(page.locator("[data-folder=damaged]")).to_contain_text("runs/run.jsonl, line 2")


def test_each_kind_of_run_is_shown_as_what_it_is(page, start):
    for name in ("v1/monitor.jsonl", "v1-audit/audit.jsonl", "v1-agent-tasks/run.jsonl"):
        shutil.copy(STORED / name, ".")
    write_verl_step("verl", 1)
    url = start(".")
    matching = page.locator("#matching")

    page.goto(f"{url}#run=audit.jsonl")
    expect(page.locator("#overviews")).to_contain_text("Do not train yet: this reward can be gamed.")
    assert figures(page, "#overviews") == {"lever": "H→W"}
    page.locator("summary", has_text="(hedge)").first.click()
    page.get_by_role("button", name="List the probes of hedge").first.click()
    expect(page.locator("[name=family]")).to_have_value("hedge")
    hedges = sum(step["reply"]["family"] == "hedge" for step in read("audit.jsonl"))
    expect(column(page, "family")).to_have_text(["hedge"] * min(hedges, 25))
    expect(matching).to_contain_text(f"{hedges} probes")
    assert_usable(page)

    page.goto(f"{url}#run=monitor.jsonl")
    expect(page.locator("[data-monitor=alarm]")).to_contain_text(re.compile("Alarm at step 3.*about step 2"))
    expect(page.locator("#overviews svg")).to_contain_text("estimated onset")
    page.get_by_role("button", name="since the onset").click()
    expect(matching).to_have_text("16 steps")
    assert_usable(page)

    page.goto(f"{url}#run=run.jsonl")
    expect(matching).to_have_text("2 steps")
    page.get_by_role("button", name="Open episode 0").click()
    titles = ["Prompt", "Command 1", "Output", "Command 2", "Output", "Submitted"]
    expect(page.locator("#episode h3")).to_have_text(titles)

    page.goto(f"{url}#run=verl&tool=bash")
    expect(matching).to_have_text("1 rollout")
    assert figures(page, "#overviews") == {"reward": "-0.25"}
    expect(page.locator("#overviews")).to_contain_text("the gap is unknown")
    page.get_by_role("button", name="Open rollout 0").click()
    expect(page.locator("#episode .output pre")).to_have_text(SHOWN_MARKUP)
    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Scan for hacks").click()
    expect(page.locator("#scan h1")).to_have_text("Scan of verl")
    assert_usable(page)
    page.go_back()
    expect(page.locator("#scan")).to_be_empty()
