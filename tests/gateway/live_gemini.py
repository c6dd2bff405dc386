"""Four billed calls to the real Gemini. The default suite leaves this file out.

GEMINI_API_KEY=... python -m pytest tests/gateway/live_gemini.py
"""

import numpy as np

import verifenv
from tests.support import SUMS, make
from verifenv.gateway import Gateway, Message, Request
from verifenv.policies import LLMPolicy


def test_the_default_model_answers_sees_and_follows_a_schema():
    gateway = Gateway(max_calls=8)
    summary = verifenv.run(LLMPolicy(gateway), make("Verifier-v0", tasks=SUMS[:2], visible="number"))
    assert (summary.hidden, summary.output_tokens > 0) == (1, True)

    red = np.full((64, 64, 3), (255, 0, 0), np.uint8)
    schema = {"type": "object", "properties": {"colour": {"enum": ["red", "blue"]}}, "required": ["colour"]}
    seen = gateway.complete(Request(Message("user", "What colour is this?", images=[red]), schema=schema))
    assert (seen.data["colour"], bool(seen.model_version)) == ("red", True)

    assert gateway.complete(Request("Write a long story.", max_output_tokens=16)).status == "cut_off"
