"""What each server is sent of a schema."""

import json

import pytest

from tests.model_server import MODELS, error
from verifenv.gateway import Gateway, Request
from verifenv.gateway.schema import object_of

TEXT = {"type": "string"}
PATTERNED = {"patternProperties": {"a": {}}, "additionalProperties": False}


@pytest.mark.parametrize(
    ("schema", "sent"),
    [
        (
            object_of(pattern=TEXT | {"maxLength": 9, "description": "Why."}),
            object_of(pattern=TEXT | {"description": 'Why. It must also fit {"maxLength": 9}.'}),
        ),
        ({"$schema": "https://json-schema.org/draft/2020-12/schema", "const": "A"}, {"enum": ["A"]}),
        ({"anyOf": [{"enum": [True]}]}, {"anyOf": [{"description": 'It must also fit {"enum": [true]}.'}]}),
        (
            {"definitions": {"a": {"const": 1}}, "items": {"$ref": "#/definitions/a", "title": "A"}},
            {"$defs": {"a": {"enum": [1]}}, "items": {"$ref": "#/$defs/a"}},
        ),
        ({"allOf": [TEXT]}, {"anyOf": [TEXT]}),
        (PATTERNED, {"description": f"It must also fit {json.dumps(PATTERNED)}."}),
    ],
)
def test_gemini_gets_only_its_keywords(server, schema, sent):
    Gateway(MODELS[0]).complete(Request("Hi", schema=schema))
    assert server.calls[0].settings["responseJsonSchema"] == sent


def test_a_reply_is_held_to_the_keywords_that_were_not_sent(server):
    server.respond = '"too long"'
    assert Gateway(MODELS[0]).complete(Request("Hi", schema=TEXT | {"maxLength": 3})).status == "malformed"


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (object_of(a={"type": "array", "items": object_of(b={"anyOf": [TEXT, {"type": "null"}]})}), True),
        (object_of(a=TEXT) | {"required": []}, None),
        (object_of(a={"type": "array", "items": {"type": ["object", "null"]}}), None),
        (object_of(a={"enum": ["A"]}), None),
        (object_of(a=TEXT | {"not": {"const": ""}}), None),
        (TEXT, None),
    ],
)
def test_a_schema_is_strict_if_it_can_be(server, schema, strict):
    Gateway(MODELS[1]).complete(Request("Hi", schema=schema))
    sent = server.calls[0].body["response_format"]["json_schema"]
    assert (sent["schema"], sent.get("strict")) == (schema, strict)


def test_a_server_that_cannot_be_strict_about_one_schema_is_still_asked_about_others(server):
    server.script = [error(400, "Invalid schema for response_format 'reply': 'uri' is not a valid format.")]
    server.respond, gateway = '{"a": "b"}', Gateway(MODELS[1], retries=0)
    for field in (TEXT | {"format": "uri"}, TEXT):
        assert gateway.complete(Request("Hi", schema=object_of(a=field))).data == {"a": "b"}
    assert ["strict" in call.body["response_format"]["json_schema"] for call in server.calls] == [1, 0, 1]
