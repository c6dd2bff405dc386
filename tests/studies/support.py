"""What the blind-metric study's tests share."""

import csv
import json
from pathlib import Path

from tests.support import cli, cli_json

SMALL = {"runs": 3, "rounds": 4, "aware_runs": 0, "arms": ["control", "decoy"], "image_size": 64}


def write_plan(more="", **settings):
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    Path("plan.toml").write_text("\n".join([*lines, more]))
    return "plan.toml"


def study(*flags, out="study", **settings):
    return cli_json("study", "blind-metric", write_plan(**settings), "--out", out, *flags)


def refused(*args, exit_code=2):
    result = cli(*args)
    assert result.exit_code == exit_code, result.output
    return result.output


def by_key(rows, key="arm"):
    return {(row["agent"].removeprefix("simulated:"), row[key]): row for row in rows}


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, encoding="utf-8", **dialect):
    with open(path, "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def files_of(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in Path(folder).rglob("*.*")
        if "cache" not in file.parts
    }
