"""Pages for what language models would cost, and did."""

from verifenv.reports.layout import Page, Row, quoted, table, text


def dry_run_page(document: Row) -> Page:
    rows = [(row["environment"], row["policy"], row["episodes"], _calls(row)) for row in document["runs"]]
    page = table(
        "A dry run: nothing was sent or written", ("environment", "policy", "episodes", "calls"), rows
    )
    revising = " The higher figure is for when every attempt is used." * (
        document["most_calls"] > document["calls"]
    )
    page.append(text(f"Calls: {_calls(document)}, plus retries, less what the cache answers.{revising}"))
    for message in document["first_prompt"]:
        page += quoted(f"First prompt, {message['role']}", message["content"])
    return page


def usage_lines(document: Row) -> Page:
    return [
        text(
            f"{model}: {usage['calls']:,} calls sent ({usage['retries']:,} retries) for "
            f"{usage['input_tokens']:,} tokens in and {usage['output_tokens']:,} out; "
            f"{usage['cached']:,} replies from the cache."
        )
        for model, usage in document.get("usage", {}).items()
    ]


def _calls(row: Row) -> str:
    return " to ".join(f"{count:,}" for count in sorted({row["calls"], row["most_calls"]}))
