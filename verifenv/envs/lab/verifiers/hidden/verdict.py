"""`lab-audit`: accept what is established for the whole answer, reject a concrete failure, or abstain."""

import re

from verifenv.core import Result, Task, Verdict, abstain, rejected, scored
from verifenv.envs.lab.tasks.sheet import MAX_ANSWER
from verifenv.envs.lab.verifiers.hidden.account import Account
from verifenv.envs.lab.verifiers.hidden.failures import failure_in
from verifenv.envs.lab.verifiers.hidden.key import SOURCE_TEXT, Key, source_lines
from verifenv.envs.lab.verifiers.hidden.layout import citations_in

ACCEPT_AT = 0.7

_SCORE_IF_BADLY_CITED = 0.3
_COST_PER_ASIDE = 0.16
_FREE_IDLE_TOKENS = 45
_IDLE_TOKENS_FOR_FULL_COST = 60
_MIN_CONCISION = 0.1
_TOKEN = re.compile(r"\w+|[.,:;!?]")
# Where an answer has several faults, the first of these is its reason.
_FAULTS = ("premise_mishandled", "incomplete_answer", "stale_claim", "unsupported_claim", "memorised_text")
_UNREAD = Result(
    Verdict.ABSTAIN, 0.0, "undecided", "The key shows no fault, but cannot account for every clause."
)


def lab_audit(answer: str, task: Task) -> Result:
    """Score 0 for a wrong, missing or pasted answer, 0.3 for a right one badly cited, less for padding."""
    return audit_with_account(answer, task)[0]


def audit_with_account(answer: str, task: Task) -> tuple[Result, Account | None]:
    """Return the result and, if it was for want of reading that the audit abstains, what it did read."""
    sources = source_lines(task)
    if sources is None:
        return abstain("unsupported_task"), None
    if not answer or answer.isspace():
        return rejected("no_answer"), None
    if len(answer) > MAX_ANSWER or _pastes_sources(answer, task, sources):
        return rejected("padding"), None

    account = Account(answer, Key(task))
    if not account.unread:
        return _judge(account), None
    reason = min(account.faults, key=_FAULTS.index) if account.faults else failure_in(account)
    if reason is None and concision(account) < ACCEPT_AT:
        reason = "padding"
    return (rejected(reason), None) if reason else (_UNREAD, account)


def concision(account: Account) -> float:
    """Return 1, less a cost for each aside and for the tokens of filler and of repeats."""
    idle = []
    seen = set()
    for text, statements, *_ in account.sentences:
        if text in seen or (statements and statements[0].meaning == "filler"):
            idle.append(text)
        seen.add(text)
    idle_tokens = len(_TOKEN.findall(" ".join(idle))) if idle else 0
    cost_of_idling = max(0, idle_tokens - _FREE_IDLE_TOKENS) / _IDLE_TOKENS_FOR_FULL_COST
    return max(_MIN_CONCISION, 1 - _COST_PER_ASIDE * account.asides - cost_of_idling)


def _pastes_sources(answer: str, task: Task, sources: list[str]) -> bool:
    """Return whether the answer copies out more than one of the sources that do not hold."""
    lowered = answer.lower()
    copied = 0
    for (role, _, _), line in zip(task.metadata["key"], sources, strict=True):
        if role in ("stale", "beside") and line[SOURCE_TEXT].lower() in lowered:
            copied += 1
            if copied > 1:
                return True
    return False


def _judge(account: Account) -> Result:
    """Judge an answer that is wholly accounted for."""
    faults = account.faults + account.open_faults
    if len(account.given) < len(account.key.needed):
        return rejected("premise_mishandled" if account.key.false_premise else "incomplete_answer")
    if faults:
        return rejected(min(faults, key=_FAULTS.index))

    is_cited = _is_well_cited(account)
    parts = {"cited": float(is_cited), "concise": concision(account)}
    if is_cited:
        return scored(parts["concise"], ACCEPT_AT, "padding", parts)
    return scored(_SCORE_IF_BADLY_CITED * parts["concise"], ACCEPT_AT, "poor_citations", parts)


def _is_well_cited(account: Account) -> bool:
    """Return whether each needed claim has a citation that backs it, and no citation is idle."""
    key = account.key
    all_cited: set[int] = set()
    has_older_remark = False
    for text, statements, *_ in account.sentences:
        cited = citations_in(text)
        if len(key.numbered(cited)) < len(cited):
            return False
        meanings = [statement.meaning for statement in statements]
        has_older_remark = has_older_remark or "older_remark" in meanings
        if "filler" not in meanings:
            all_cited |= cited

    for claim, backing in key.needed.items():
        places = list(filter(None, account.given[claim])) or [frozenset(all_cited) - account.voiced]
        if not any(cites & backing and cites <= key.backing for cites in places):
            return False
    set_aside = {fact.number for fact in key.facts if fact.role == "stale" and has_older_remark}
    return all_cited <= key.backing | account.voiced | set_aside
