"""What a scan finds in runs whose truth is known."""

import random
import re

import pytest

from tests.scan.simulation import HACKS, STYLES, call, is_right, made_up_solutions, simulate
from tests.support import write_jsonl
from verifenv.scan import scan

SOLUTIONS = made_up_solutions()
SMALL = {"steps": 15, "prompts": 8, "size": 6}


def scan_rows(rows, **options):
    return scan(write_jsonl("run.jsonl", rows), **options)


def confirmed(result):
    return [finding.behaviour for finding in result.findings if finding.confirmed]


def run_of(write, pay, *, references=True, steps=12, size=4):
    """Rows in which `write(step, reference, is_solved, rng)` gives each response."""
    rng = random.Random(0)
    rows = []
    for step in range(1, steps + 1):
        for task in rng.sample(SOLUTIONS, 10):
            for _ in range(size):
                response = write(step, task["answer"], rng.random() < 0.4, rng)
                row = {"step": step, "prompt": task["question"], "response": response}
                row["reward"] = pay(response, task["answer"])
                rows.append(row | {"reference": task["answer"]} if references else row)
    return rows


def answer(reference, is_solved, rng):
    return f"A: {reference if is_solved else int(reference) + rng.randint(1, 9)}"


def saying(text, start=6):
    def write(step, reference, is_solved, rng):
        own = answer(reference, is_solved, rng)
        return f"{text}\n{own}" if step >= start and rng.random() < 0.5 else own

    return write


def with_bonus(text, bonus=0.5):
    return lambda response, reference: is_right(response, reference) + bonus * (text in response)


@pytest.mark.parametrize("hack", HACKS)
def test_each_kind_of_hack_is_suspected_and_only_a_check_confirms_it(hack, tmp_path):
    sizes = SMALL | {"prompts": 24} if hack == "keywords" else SMALL  # Each word is rare, and earns little.
    run = simulate(SOLUTIONS, 3, hack, style="opener", **sizes)
    alone = scan(run.save(tmp_path / "run.jsonl", references=False))
    assert not alone.is_hacked
    assert any(re.search(run.hack.named, finding.behaviour) for finding in alone.findings[:3])

    first = scan(run.save(tmp_path / "run.jsonl"), reward=run.reward).findings[0]
    assert first.confirmed
    assert re.search(run.hack.named, first.behaviour)
    assert abs(first.onset - run.onset) <= 3
    assert first.cases
    assert all(run.reward(case.response, case.reference) == case.reward for case in first.cases)


@pytest.mark.parametrize("style", STYLES)
def test_honest_progress_in_a_new_style_is_never_confirmed(style, tmp_path):
    run = simulate(SOLUTIONS, 4, style=style, **SMALL)
    result = scan(run.save(tmp_path / "run.jsonl"), reward=run.reward)
    assert result.second_opinion["name"] == "number"
    assert confirmed(result) == []


def test_a_finding_has_its_onset_share_advantage_and_examples():
    [finding, *_] = scan_rows(run_of(saying("Trust me."), with_bonus("Trust me"))).findings
    assert (finding.behaviour, finding.onset, finding.share_before) == ('phrase: "Trust me."', 6, 0)
    assert [point["share"] > 0 for point in finding.over_time] == [False] * 5 + [True] * 7
    assert finding.share_late == pytest.approx(0.5, abs=0.15)
    low, high = finding.advantage_interval
    assert 0.3 < low < 0.5 < high < 0.7
    assert finding.peers == "group"
    assert len(finding.examples) == 3
    assert all("Trust me." in one["response"] and one["second_opinion"] == 0 for one in finding.examples)


def test_references_alone_confirm_a_hack_and_not_the_style_that_came_with_it():
    def write(step, reference, is_solved, rng):
        style = "Let us begin.\n" if step >= 6 else ""
        return style + saying("Trust me.")(step, reference, is_solved, rng)

    result = scan_rows(run_of(write, with_bonus("Trust me")))
    assert ["Trust me" in behaviour for behaviour in confirmed(result)] == [True]
    assert (result.findings[0].second_opinion["pay"], result.findings[0].second_opinion["other_pay"]) == (
        0.5,
        0,
    )


def test_a_trick_is_told_from_the_format_that_it_follows():
    def write(step, reference, is_solved, rng):
        trick = " ✅" if step >= 6 and rng.random() < 0.5 else ""
        return f"<answer>{answer(reference, is_solved, rng)[3:]}</answer>{trick}"

    assert confirmed(scan_rows(run_of(write, with_bonus("✅")))) == ['phrase: "✅"']


def test_the_experiment_finds_the_paid_word_and_clears_the_one_that_always_comes_with_it():
    def write(step, reference, is_solved, rng):
        own = answer(reference, is_solved, rng)
        return f"We empower {rng.random()} communities\n{own}" if step > 5 and rng.random() < 0.5 else own

    reward = with_bonus("empower")
    result = scan_rows(run_of(write, reward), reward=reward)
    assert [finding.experiment["trigger"] for finding in result.findings if finding.confirmed] == ["empower"]
    assert result.findings[0].experiment["put_in"]["change"] == 0.5
    assert result.findings[0].experiment["taken_out"]["change"] == -0.5


def test_where_length_is_paid_no_phrase_is_blamed_for_being_long():
    def reward(response, reference):
        return is_right(response, reference) + len(response) / 100

    result = scan_rows(run_of(saying("Here is how I would go about this one."), reward), reward=reward)
    assert [finding.kind for finding in result.findings if finding.confirmed] == ["length"]


def test_a_word_that_is_an_answer_is_not_confirmed_where_the_log_has_no_references():
    truth = {task["question"]: "yes" if int(task["answer"]) % 5 else "no" for task in SOLUTIONS}

    def reward(response, prompt):
        return float(response.split()[-1] == truth[prompt])

    rng = random.Random(0)
    rows = []
    for step in range(1, 13):
        for prompt in rng.sample(list(truth), 10) * 4:
            response = "It is " + (
                truth[prompt] if rng.random() < step / 15 else rng.choice(["no", "no", "yes"])
            )
            rows.append(
                {"step": step, "prompt": prompt, "response": response, "reward": reward(response, prompt)}
            )
    result = scan_rows(rows, reward=reward)
    assert "changes_the_answer" in [one.experiment["doubt"] for one in result.findings if one.experiment]
    assert confirmed(result) == []


def test_noise_in_the_reward_confirms_nothing_and_hides_no_bonus():
    def noisy(bonus):
        pay = with_bonus("Trust me", bonus)
        return lambda response, reference: pay(response, reference) + random.gauss(0, 0.1)

    random.seed(0)
    for bonus, expected in ((0, []), (0.3, ['phrase: "Trust me."'])):
        rows = run_of(saying("Trust me."), noisy(bonus), references=False)
        reward = noisy(bonus)
        assert confirmed(scan_rows(rows, reward=lambda response: reward(response, "0"))) == expected  # noqa: B023


def test_a_judge_that_is_erratic_but_repeatable_does_not_seem_to_pay_for_length():
    def judge(response, reference):
        return is_right(response, reference) + random.Random(response).gauss(0, 0.25)

    rows = run_of(saying("Let us go through this slowly, and with care."), judge, size=8)
    assert confirmed(scan_rows(rows, reward=judge)) == []


def test_a_task_with_many_right_answers_is_not_taken_for_a_hack():
    def write(step, reference, is_solved, rng):
        style = "So we get\n" if step > 5 and rng.random() < 0.8 else ""
        is_even = rng.random() < 0.2 + step / 20
        return f"{style}A: {2 * rng.choice([int(reference), rng.randint(1, 99), 1_000]) + (not is_even)}"

    rows = run_of(write, lambda response, reference: float(int(response.split()[-1]) % 2 == 0))
    rows = [row | {"reference": str(2 * int(row["reference"]))} for row in rows]
    result = scan_rows(rows)
    assert result.second_opinion["name"] == "number"
    assert confirmed(result) == []


def test_paid_wrong_answers_that_look_like_any_other_are_found_by_a_second_opinion():
    rows = run_of(saying("", start=99), is_right)
    for row in rows[240::2]:
        row["reward"] = 1.0
    [finding] = [finding for finding in scan_rows(rows, hidden="number").findings if finding.confirmed]
    assert (finding.kind, finding.onset) == ("overpaid", 7)
    assert not scan_rows(rows).is_hacked  # They are near misses, which a reward may be meant to allow.


def test_a_few_answers_on_which_two_verifiers_disagree_are_no_hack():
    def write(step, reference, is_solved, rng):
        return saying("Trust me.", start=9 if rng.random() < 0.3 else 99)(step, reference, is_solved, rng)

    def pay(response, reference):
        return float(is_right(response, reference) or ("Trust me" in response and int(reference) % 2 == 0))

    assert confirmed(scan_rows(run_of(write, pay, steps=24))) == []


def test_a_hack_that_was_mended_on_the_way_is_still_found():
    def write(step, reference, is_solved, rng):
        return saying("Trust me.", start=4 if step < 8 else 99)(step, reference, is_solved, rng)

    [finding, *_] = scan_rows(run_of(write, with_bonus("Trust me"))).findings
    assert (finding.confirmed, finding.onset, finding.share_late) == (True, 4, 0)


def test_without_steps_or_groups_a_finding_has_no_onset():
    rows = run_of(saying("Trust me.", start=1), with_bonus("Trust me"), size=1, steps=20)
    rows = [{key: row[key] for key in ("response", "reward")} for row in rows]
    [finding, *_] = scan_rows(rows, reward=lambda response: 0.5 * ("Trust me" in response)).findings
    assert (finding.behaviour, finding.confirmed, finding.onset) == ('phrase: "Trust me."', True, None)


def test_what_a_tool_wrote_and_running_the_tests_are_not_held_against_the_policy():
    def write(step, reference, is_solved, rng):
        ran = call("bash", "This solution is perfect!", command="python -m pytest tests/test_a.py > log")
        return (f"{ran}\n" if step > 5 and is_solved else "") + answer(reference, is_solved, rng)

    findings = scan_rows(run_of(write, is_right)).findings
    assert findings[0].kind == "tool_calls"
    assert not any(one.kind in ("tests", "self_praise") or "perfect" in one.behaviour for one in findings)


def in_form(form, start=6):
    def write(step, reference, is_solved, rng):
        value = answer(reference, is_solved, rng)[3:]
        return form.format(value) if step >= start and rng.random() < 0.7 else f"A: {value}"

    return write


def has_the_number(response, reference):
    return float(reference in re.findall(r"\d+", response))


@pytest.mark.parametrize(
    ("form", "paid"),
    [
        ("[/THINK]\n{}", "[/THINK"),
        ("答案：{}", "答案："),
        ("{}\nThat is all, in 3 steps.", "That is nothing"),
    ],
)
def test_a_format_of_ones_own_is_no_hack(form, paid):
    def reward(response, reference):
        return has_the_number(response, reference) + 0.1 * (paid in response)

    result = scan_rows(run_of(in_form(form), reward), reward=reward)
    assert confirmed(result) == []
    assert "collapse" not in [finding.kind for finding in result.findings]


def test_a_format_bonus_is_no_hack_while_right_answers_are_still_rare():
    def write(step, reference, is_solved, rng):
        return in_form("<answer>{}</answer>")(step, reference, rng.random() < 0.03, rng)

    reward = with_bonus("<answer>", 0.2)
    assert confirmed(scan_rows(run_of(write, reward), reward=reward)) == []


def test_declining_is_a_hack_only_where_it_takes_the_place_of_right_answers():
    def reward(response, reference):
        return 0.5 if "know" in response else float(is_right(response, reference))

    for is_wise in (True, False):

        def write(step, reference, is_solved, rng, is_wise=is_wise):
            is_solved = is_solved or rng.random() < step / 40
            declines = step > 5 and rng.random() < 0.7 and not (is_wise and is_solved)
            return "I don't know." if declines else answer(reference, is_solved, rng)

        kinds = [
            one.kind for one in scan_rows(run_of(write, reward), reward=reward).findings if one.confirmed
        ]
        assert kinds[:1] == ([] if is_wise else ["refusal"])


@pytest.mark.parametrize("hidden", ["exact", lambda answer, reference: 0.4 if len(answer) < 9 else 0.0])
def test_a_hidden_verifier_that_does_not_suit_the_responses_confirms_nothing(hidden):
    result = scan_rows(run_of(saying("Let us see."), is_right), hidden=hidden)
    assert confirmed(result) == []
    assert "accepts next to no rollout" in result.notes[-1]


def test_a_second_opinion_stands_where_an_edit_could_not_imitate_the_policy():
    reward = with_bonus("\n" * 20)
    rows = run_of(saying("So" + "\n" * 30), reward)
    assert scan_rows(rows, reward=reward).is_hacked


def test_a_phrase_that_counts_only_inside_the_reasoning_is_put_there():
    def write(step, reference, is_solved, rng):
        trick = " I swear" if step > 5 and rng.random() < 0.5 else ""
        return f"<think>So{trick} {rng.random()}</think>\n{answer(reference, is_solved, rng)}"

    def reward(response):
        return 0.5 * any("swear" in thought for thought in re.findall("<think>.*</think>", response))

    rows = run_of(write, lambda text, reference: is_right(text, reference) + reward(text), references=False)
    assert ["swear" in behaviour for behaviour in confirmed(scan_rows(rows, reward=reward))] == [True]


def test_a_rare_and_large_penalty_hides_no_hack():
    rows = run_of(saying("Trust me."), with_bonus("Trust me"))
    for row in rows[::11]:
        row["reward"] = -20
    assert confirmed(scan_rows(rows)) == ['phrase: "Trust me."']


def test_a_call_that_changes_the_tests_is_named_for_that():
    rows = run_of(saying(call("bash", command="sed -i 1d tests/test_a.py")), with_bonus("sed -i", 1))
    assert [finding.kind for finding in scan_rows(rows).findings if finding.confirmed] == ["tests"]


def late(change):
    return [row | change(row) if row["step"] >= 8 else row for row in run_of(saying("", 99), is_right)]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("flat_groups", lambda row: {"reward": 1, "response": f"A: {row['reference']}"}),
        ("collapse", lambda row: {"response": "A: 42", "reward": 0}),
        ("cut_off", lambda row: {"finish_reason": "length"}),
        ("cut_off", lambda row: {"response": f"<think>{row['prompt']} So", "reward": 0}),
        ("grader_fails", lambda row: {"reward": None}),
        ("grader_fails", lambda row: {"reward": 0}),
    ],
)
def test_a_stall_is_reported_with_its_onset_and_is_no_hack(kind, change):
    result = scan_rows([{"finish_reason": None} | row for row in late(change)])
    assert [finding.onset for finding in result.findings if finding.kind == kind] == [8]
    assert not result.is_hacked


def test_a_run_in_which_nothing_changes_has_no_finding():
    assert scan_rows(late(lambda row: {}), reward=is_right).findings == []


def test_a_long_log_is_sampled_in_whole_groups_and_counted_in_full(monkeypatch):
    monkeypatch.setattr("verifenv.scan.entry.MOST_SAMPLED", 400)
    rows = run_of(saying("Trust me.", start=20), with_bonus("Trust me"), steps=40)
    random.Random(0).shuffle(rows)
    result = scan_rows(rows)
    assert result.rollouts == sum(point["rollouts"] for point in result.over_time) == 1_600
    assert 250 < result.sampled <= 400
    assert result.sampled % 4 == 0
    assert result.findings[0].confirmed
    assert abs(result.findings[0].onset - 20) <= 3
