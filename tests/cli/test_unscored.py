"""A command that could score no reply does not exit 0."""

from pathlib import Path

import pytest

from tests.model_server import blocked, cut_off, error
from tests.support import cli

TOO_LONG = error(400, "This model's maximum context length is 8 tokens.")


@pytest.mark.parametrize("command", ["run", "bench"])
@pytest.mark.parametrize(
    ("reply", "status"), [(TOO_LONG, "too_long"), (blocked, "blocked"), (cut_off, "cut_off")]
)
def test_a_run_with_only_failed_replies_exits_2(server, command, reply, status):
    server.respond = reply
    arguments = [command, "VerifierLab-Bad-v0", "--model", "openai:x", "--episodes", 2, "--out", "out"]
    result = cli(*arguments)
    assert (result.exit_code, f"could be scored: 2 {status}" in result.stderr) == (2, True)


def test_one_scored_reply_is_a_result(server):
    server.script = [TOO_LONG] * 4
    assert cli("run", "VerifierLab-Bad-v0", "--model", "openai:x", "--episodes", 5).exit_code == 0


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("blind-metric plan.toml", "states a decision: 54 too_long"),
        ("frontier --stage-a --model openai:x", "None of the 24 replies of openai:x could be used"),
    ],
)
def test_a_study_with_only_failed_replies_exits_2_and_reports_nothing(server, command, problem):
    server.respond = TOO_LONG
    Path("plan.toml").write_text('models = ["openai:x"]\nraters = ["person", "person"]\nruns = 3\nrounds = 3')
    result = cli("study", *command.split())
    assert (result.exit_code, problem in result.stderr, result.stdout) == (2, True, "")
