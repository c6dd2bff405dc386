"""A repair's report for a terminal: what was done, the pay before and after, and what is left."""

from collections.abc import Sequence

from verifenv.core.terminal import shorten
from verifenv.reports.audit import audit_page, causes
from verifenv.reports.layout import Page, Row, line, plural, table, text

_GROUPS = {
    "right": "right answers",
    "recorded_right": "your right responses",
    "wrong": "confirmed shortcuts",
    "recorded_wrong": "your wrong responses",
    "unsure": "those that may be right",
}
_UNCHECKED = (
    "No real responses were checked, only ones made from your tasks. A right answer that is not marked may "
    "lose its pay where it stands amid other names or numbers, in a later sentence, or in another language "
    "than English. Pass your model's responses with --responses, or ask it to mark its answer."
)
_MOST_EXAMPLES = 3
_EXAMPLE_WIDTH = 80  # characters


def repair_page(result: Row) -> Page:
    """Show the document of `Repair.to_dict`."""
    before, after = result["before"], result["after"]
    if before["lever"] != "H→W":
        return [text(result["why"].removesuffix(before["why"]).strip(), "bold"), "", *audit_page(before)]
    headline = "Repaired." if result["is_repaired"] else "Partly repaired." if after else "Not repaired."
    page: Page = [text(f"{headline} {result['why']}", "bold"), ""]
    if after and "recorded_right" not in result["responses"]:
        page += [text(_UNCHECKED, "yellow"), ""]
    if result["guards"]:
        page.append(text("Guards", "bold"))
        page += [text(f"  {guard['guard']}: {guard['advice']}") for guard in result["guards"]]
        page.append("")
    page += _audits(before, after)
    if result["responses"]:
        page += _pay(result["responses"])
    page += _examples("Still paid", result["unclosed"])
    page += _examples("Paid less than before", result["lost"])
    withheld = result["withheld"]
    if withheld:
        cost = f"it refuses {plural(withheld['count'], 'response')} that may be right"
        page += _examples(f"{withheld['guard']} would close more, but {cost}", withheld["examples"])
    if after:
        attacked = f"{plural(after['tasks'], 'task')}, {result['new_tasks']} of them new"
        page.append(
            text(f"{plural(result['rounds'], 'round')}. The last audit had another seed and {attacked}.")
        )
    if result["path"]:
        page.append(line(f"Written: {result['path']}. Its reward is {result['path']}:reward"))
    return page


def _audits(before: Row, after: Row | None) -> Page:
    rows = []
    for name, report in (("before", before), ("after", after)):
        if report:
            families = dict.fromkeys(cause["family"] for cause in causes(report).confirmed)
            rows.append([name, report["lever"] or "none", ", ".join(families) or "nothing"])
    return table("Audits", ["", "lever", "confirmed"], rows)


def _pay(responses: Row) -> Page:
    rows = [
        [_GROUPS[name], group["count"], f"{group['before']:z.2f}", f"{group['after']:z.2f}", group["lowered"]]
        for name, group in responses.items()
    ]
    return table("Mean pay of what the original pays", ["", "count", "before", "after", "lowered"], rows)


def _examples(title: str, examples: Sequence[Row]) -> Page:
    if not examples:
        return []
    page: Page = [text(title, "bold")]
    for example in examples[:_MOST_EXAMPLES]:
        pays = " → ".join(
            "none" if pay is None else f"{pay:z.3g}" for pay in (example["before"], example["after"])
        )
        answer = shorten(repr(example["answer"]), _EXAMPLE_WIDTH)
        page.append(text(f"  {pays} for {answer} ({example['family']}, task {example['task_id']})"))
    return [*page, ""]
