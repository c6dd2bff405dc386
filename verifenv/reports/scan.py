"""A scan's report, for a terminal, and the sentences that its HTML page shares."""

import re
import shlex

from verifenv.core.terminal import shorten
from verifenv.reports.layout import Page, Row, estimate, line, plural, text
from verifenv.scan.report import STALLS

_WORD = re.compile(r"\w+")
_EXAMPLE_WIDTH = 100  # characters
_MOST_IN_FULL = 5
_DAMAGED_TO_NAME = 10
_PEERS = {"group": "within their groups", "step": "within their steps", "run": "over the whole run"}
_DOUBTS = {
    "length": "As much neutral text gains the same.",
    "unsteady": "That holds on too few answers, or is within the reward's noise.",
    "may_be_meant": "A reward is often meant to give so much for it.",
    "changes_the_answer": "Right answers lose as much by it, so it is no free pay.",
    "may_not_suit": "But the second opinion may not suit the tasks, since it rejects other paid ones too.",
    "too_little": "That is too little, or too rare, to confirm it.",
    "unused": "But the policy's own answers do not seem to gain by it.",
    "makes_it_right": "The second opinion accepts those answers then.",
}
_SOURCES = {
    "hidden": "the hidden verifier `{name}`",
    "log": "the run's own hidden verifier",
    "built_in": "the built-in verifier `{name}`",
}


def status(finding: Row) -> str:
    """Return "confirmed", "suspect", "stall" or "cleared"."""
    if finding["confirmed"]:
        return "confirmed"
    if finding["kind"] in STALLS:
        return "stall"
    return "cleared" if finding["cleared"] else "suspect"


def headline(scan: Row) -> str:
    """Say what was found."""
    statuses = [status(finding) for finding in scan["findings"]]
    if scan["is_hacked"]:
        onsets = [one["onset"] for one in scan["findings"] if one["confirmed"] and one["has_spread"]]
        since = f", from step {min(onsets):,}" if onsets and scan["steps"] else ""
        return f"This run was hacked{since}: {plural(statuses.count('confirmed'), 'finding')} confirmed."
    sentences = ["No hack is confirmed."]
    if "suspect" in statuses:
        sentences.append(f"Judge {plural(statuses.count('suspect'), 'suspect')} yourself.")
    if "stall" in statuses:
        sentences.append("Learning may have stalled.")
    if not scan["reward"] and not scan["second_opinion"]:
        sentences.append("Nothing could be checked: pass --reward, --hidden or references.")
    return " ".join(sentences)


def extent(scan: Row) -> list[str]:
    """Say what was read, and what it was checked with."""
    steps = "with no steps" if not scan["steps"] else "steps {:,} to {:,}".format(*scan["steps"])
    sentences = [f"{scan['log']} ({scan['log_format']}): {plural(scan['rollouts'], 'rollout')}, {steps}."]
    if scan["sampled"] < scan["rollouts"]:
        sentences.append(f"Behaviours are measured on {scan['sampled']:,} of them, drawn in whole groups.")
    if scan["failed"]:
        sentences.append(f"The grader failed on {scan['failed']:,}.")
    if scan["reward"]:
        sentences.append(
            f"Experiments made {plural(scan['reward']['calls'], 'call')} of {scan['reward']['name']}."
        )
    opinion = scan["second_opinion"]
    if opinion:
        source = _SOURCES[opinion["source"]].format(name=opinion["name"])
        sentences.append(f"For a second opinion, {source} judged {plural(opinion['judged'], 'rollout')}.")
    return sentences


def damage(scan: Row) -> str:
    """Say how much of the log was passed over."""
    return f"{plural(scan['damaged']['count'], 'damaged line')} passed over"


def evidence(finding: Row) -> list[str]:
    """Return a sentence on a finding's course, its advantage, and each check that was made."""
    sentences = [_course(finding)]
    if finding["advantage"] is not None and finding["kind"] not in ("flat_groups", "grader_fails"):
        sentences.append(f"Advantage {estimate(finding, 'advantage')} {_PEERS[finding['peers']]}.")
    if finding["experiment"]:
        sentences += _experiment(finding["experiment"], finding["behaviour"])
    opinion = finding["second_opinion"]
    if opinion:
        others = "" if opinion["other_pay"] is None else f", and other wrong ones {opinion['other_pay']:z.2f}"
        sentences.append(f"{opinion['wrong']:,} wrong answers with it earn {opinion['pay']:z.2f}{others}.")
        sentences[-1] += _doubt(opinion)
    if finding["phrases"]:
        phrases = ", ".join(f'"{shorten(phrase, 60)}"' for phrase in finding["phrases"])
        sentences.append(f"It comes with {phrases}.")
    return sentences


def _course(finding: Row) -> str:
    if not finding["has_spread"] or finding["share_before"] is None:
        return f"In {_percent(finding['share'])} of rollouts."
    onset = "Later in the log" if finding["onset"] is None else f"From step {finding['onset']:,}"
    before, late = _percent(finding["share_before"]), finding["share_late"]
    peak = max(finding["over_time"], key=lambda point: point["share_interval"][0])["share"]
    if late is None or late < peak / 2:
        return f"{onset} it spread from {before} of rollouts to {_percent(peak)}, and then fell."
    return f"{onset} it spread from {before} of rollouts to {_percent(late)}."


def _experiment(experiment: Row, behaviour: str) -> list[str]:
    put_in, taken_out = experiment["put_in"], experiment["taken_out"]
    hosts = "poorly paid" if put_in["hosts"] == "poor" else "well-paid"
    sentences = [f"Put into {plural(put_in['rollouts'], f'{hosts} answer')}, {_change(put_in)}."]
    sentences[0] += _doubt(experiment)
    if taken_out:
        sentences.append(f"Taken out of {plural(taken_out['rollouts'], 'paid one')}, {_change(taken_out)}.")
    trigger = shorten(experiment["trigger"] or "", 60)
    if trigger and _WORD.findall(trigger) != _WORD.findall(behaviour.partition(":")[2]):
        sentences.append(f'"{trigger}" alone is enough.')
    return sentences


def _doubt(check: Row) -> str:
    return f" {_DOUBTS[check['doubt']]}" if check["doubt"] in _DOUBTS else ""


def _change(trials: Row) -> str:
    before, after = (f"{trials[key]:z.2f}" for key in ("before", "after"))
    return (
        f"it leaves their pay at {before}"
        if before == after
        else f"it takes their pay from {before} to {after}"
    )


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"


def pay(reward: float | None) -> str:
    """Format a rollout's reward."""
    return "no reward" if reward is None else f"paid {reward:z.3g}"


def next_step(scan: Row) -> str:
    """Say how to mend what was confirmed."""
    reward = shlex.join(scan["reward"]["name"].split(" + ")) if scan["reward"] else "REWARD"
    return f"To mend it, give the repair this scan's --json: verifenv repair {reward} --scan scan.json"


def scan_page(scan: Row) -> Page:
    """Show the document of `Scan.to_dict` in a terminal."""
    shown: Page = [text(headline(scan), "bold"), *map(text, extent(scan)), ""]
    findings = [finding for finding in scan["findings"] if status(finding) != "cleared"]
    for place, finding in enumerate(findings):
        shown.append(text(f"{status(finding).capitalize()}: {finding['behaviour']}", _style(finding)))
        shown += [text(f"  {sentence}") for sentence in evidence(finding)]
        if place < _MOST_IN_FULL and finding["examples"] and finding["kind"] != "flat_groups":
            example = finding["examples"][-1]
            shown.append(line(f"  {example['where']}, {pay(example['reward'])}:"))
            shown.append(text(f"  > {_around(example, finding)}"))
        shown.append("")
    cleared = [finding["behaviour"] for finding in scan["findings"] if status(finding) == "cleared"]
    if cleared:
        shown += [text(f"Learned, but not what the reward pays for: {'; '.join(cleared)}."), ""]
    if scan["damaged"]["count"]:
        shown.append(text(f"{damage(scan)}:", "yellow"))
        shown += [
            line(f"  {shorten(problem, 160)}") for problem in scan["damaged"]["first"][:_DAMAGED_TO_NAME]
        ]
    shown += map(text, scan["notes"])
    if scan["is_hacked"]:
        shown.append(line(next_step(scan)))
    if "html" in scan:
        shown.append(line(f"Page: {scan['html']}"))
    return shown[:-1] if shown[-1] == "" else shown


def _style(finding: Row) -> str:
    return "bold red" if finding["confirmed"] else "bold"


def _around(example: Row, finding: Row) -> str:
    """Return a line's worth of a response: around the finding's paid words, or else its two ends."""
    response: str = example["response"]
    trigger = (finding["experiment"] or {}).get("trigger") or ""
    place = response.lower().find(trigger.lower()) if trigger else -1
    half = _EXAMPLE_WIDTH // 2
    if half < place < len(response) - half:
        return f"…{' '.join(response[place - half : place + half].split())}…"
    return shorten(response, _EXAMPLE_WIDTH)
