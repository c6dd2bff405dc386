"""Pages for what language models would cost, and did."""

from verifenv.reports.layout import Page, Row, count_range, quoted, table, text


def dry_run_page(document: Row) -> Page:
    """Lay out the calls that some runs would make, and the first prompt."""
    rows = [(row["environment"], row["policy"], row["episodes"], _calls(row)) for row in document["runs"]]
    headers = ("environment", "policy", "episodes", "calls")
    page = table("A dry run: nothing was sent or written", headers, rows)
    calls = f"Calls: {_calls(document)}, plus retries, less what the cache answers."
    if document["most_calls"] > document["calls"]:
        calls += " The higher figure is for when every attempt is used."
    page.append(text(calls))
    for message in document["first_prompt"]:
        page += quoted(f"First prompt, {message['role']}", message["content"])
    return page


def usage_lines(document: Row) -> Page:
    """Return a line for each model that was called, with its calls and tokens, and then any notes."""
    lines = [
        text(
            f"{model}: {usage['calls']:,} calls sent ({usage['retries']:,} retries) for "
            f"{usage['input_tokens']:,} tokens in and {usage['output_tokens']:,} out; "
            f"{usage['cached']:,} replies from the cache."
        )
        for model, usage in document.get("usage", {}).items()
    ]
    return [*lines, *map(text, document.get("model_notes", ()))]


def _calls(row: Row) -> str:
    return count_range(row["calls"], row["most_calls"])
