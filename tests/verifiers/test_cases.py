"""The tables in tests/data/cases: a reference, a response, and what the verifier must say."""

from pathlib import Path

import pytest

from verifenv import verify

FOLDER = Path(__file__).parent.parent / "data" / "cases"
VERDICTS = {"yes": {"accepted"}, "no": {"rejected"}, "never": {"rejected", "abstain"}}


def cases(verifier):
    reference = None
    for number, line in enumerate((FOLDER / f"{verifier}.txt").read_text("utf-8").splitlines(), 1):
        if line and not line.startswith("#"):
            first, response, expected = (cell.strip().replace("⏎", "\n") for cell in line.split("¦"))
            reference = first or reference
            yield pytest.param(verifier, reference, response, expected, id=f"{verifier}.txt:{number}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verifier", "reference", "response", "expected"), [*cases("math"), *cases("quantity")]
)
def test_case(verifier, reference, response, expected):
    result = verify(verifier, response, reference)
    assert result.reason != "verifier_error"
    assert result.verdict in VERDICTS[expected] if expected in VERDICTS else result.reason == expected
