"""Fit a JSON Schema to the part of the standard that a server takes. Replies are still held to all of it."""

import json
from typing import Any

# Keywords whose value is a schema or a list of them, and those that hold schemas by name.
_NESTING = ("items", "prefixItems", "anyOf", "oneOf", "additionalProperties")
_NAMING = ("properties", "$defs")

# As google-genai lists them for `response_json_schema`.
_GEMINI_KEYWORDS = {
    *_NESTING,
    *_NAMING,
    *"$id $ref $anchor type format title description enum required propertyOrdering".split(),
    *"minItems maxItems minimum maximum".split(),
}
_STRICT_KEYWORDS = {
    *_NAMING,
    *"items anyOf additionalProperties $ref type title description enum const required".split(),
    *"minItems maxItems minimum maximum exclusiveMinimum exclusiveMaximum multipleOf pattern format".split(),
}


def for_gemini(schema: Any) -> Any:
    """Return a schema with Gemini's keywords alone. Its other rules go into the descriptions."""
    if isinstance(schema, list):
        return [for_gemini(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    kept: dict[str, Any] = {}
    other_rules = {}
    for keyword, value in _respelled(schema).items():
        if keyword in _NAMING:
            kept[keyword] = {name: for_gemini(part) for name, part in value.items()}
        elif _gemini_takes(keyword, value, schema):
            kept[keyword] = for_gemini(value) if keyword in _NESTING else value
        elif not keyword.startswith("$"):
            other_rules[keyword] = value
    if "$ref" in kept:
        return {keyword: value for keyword, value in kept.items() if keyword.startswith("$")}
    if other_rules:
        rules = json.dumps(other_rules, ensure_ascii=False)
        kept["description"] = f"{kept.get('description', '')} It must also fit {rules}.".lstrip()
    return kept


def _respelled(schema: dict[str, Any]) -> dict[str, Any]:
    """Return a schema in which the keywords that Gemini knows by another name have that name."""
    schema = dict(schema)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "definitions" in schema:
        schema["$defs"] = schema.pop("definitions") | schema.get("$defs", {})
    if "$ref" in schema:
        schema["$ref"] = schema["$ref"].replace("#/definitions/", "#/$defs/")
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    if len(schema.get("allOf", ())) == 1 and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("allOf")
    return schema


def _gemini_takes(keyword: str, value: Any, schema: dict[str, Any]) -> bool:
    if keyword == "enum":
        return all(type(member) in (str, int, float) for member in value)
    if keyword == "additionalProperties":
        return "patternProperties" not in schema  # alone, it would forbid what the patterns allow
    return keyword in _GEMINI_KEYWORDS


def can_be_strict(schema: dict[str, Any]) -> bool:
    """Return whether OpenAI's strict mode takes a schema. Without that mode, a schema is only a hint."""
    return schema.get("type") == "object" and _is_closed(schema)


def _is_closed(schema: Any) -> bool:
    """Return whether every value has a type, and every object has exactly the fields that it lists."""
    if not isinstance(schema, dict) or not schema.keys() <= _STRICT_KEYWORDS:
        return False
    if not schema.keys() & {"type", "anyOf", "$ref"}:
        return False
    properties = schema.get("properties", {})
    parts = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    types = schema.get("type", ())  # one name, or a list of them
    if "array" in types:
        parts.append(schema.get("items"))
    requires_all = set(schema.get("required", ())) == set(properties)
    if "object" in types and not (requires_all and schema.get("additionalProperties") is False):
        return False
    return all(_is_closed(part) for part in parts)
