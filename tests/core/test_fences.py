import pytest
from hypothesis import given
from hypothesis import strategies as st

from verifenv.core.fences import code_blocks, fenced, unfenced


@given(st.lists(st.text('`~ a\n"', max_size=12), min_size=1, max_size=3))
def test_fenced_blocks_are_read_back_whatever_they_hold(codes):
    text = "\nThen:\n".join(fenced(code, "python") for code in codes)
    assert code_blocks(text, ["python"]) == [code.strip("\n") + "\n" for code in codes]


@pytest.mark.parametrize(
    ("text", "language", "inside"),
    [
        ("\n```csv\na,b\n```\n", None, "\n\na,b\n"),
        ("```csv\r\na,b\r\n```", None, "\r\na,b\r\n"),
        ('```JSON{"a": "```"}```', "json", '{"a": "```"}'),
        ("```B```", "json", "B"),
        ("```json\n{", "json", "```json\n{"),
        ("See ```1```", "json", "See ```1```"),
    ],
)
def test_only_a_fence_around_the_whole_text_is_dropped(text, language, inside):
    assert unfenced(text, language) == inside
