"""Hold a reply to its JSON Schema, since servers may ignore one."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NoReturn

from verifenv.core import InputError
from verifenv.core.fences import unfenced


def object_of(**fields: Any) -> dict[str, Any]:
    """The schema of an object with just these fields, in this order."""
    return {"type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def checked_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A copy in plain JSON types."""
    try:
        text = json.dumps(dict(schema), allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        raise InputError(f"schema must be a JSON Schema, as a dict, got {schema!r:.60}.") from None
    return dict(_validator(text).schema)


def parse(text: str, schema: Mapping[str, Any]) -> Any:
    """The reply's value. A `ValueError` says why there is none."""
    from jsonschema.exceptions import best_match
    from referencing.exceptions import Unresolvable

    try:
        value = json.loads(unfenced(text, "json"), parse_constant=_no_constant)
        problem = best_match(_validator(json.dumps(schema)).iter_errors(value))
    except (ValueError, RecursionError):
        raise ValueError("The reply is not JSON.") from None
    except Unresolvable as error:
        raise InputError(f"The schema refers to {error.ref}, which is not within it.") from None
    if problem is not None:
        raise ValueError(f"The reply does not fit the schema at {problem.json_path}: {problem.message:.200}")
    return value


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


@lru_cache(maxsize=64)
def _validator(text: str) -> Any:
    import jsonschema
    import referencing

    schema = json.loads(text)
    named = isinstance(schema.get("$schema"), str)
    kind = jsonschema.validators.validator_for(schema if named else {})
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(f"schema is no valid JSON Schema at {error.json_path}: {error.message}.") from None
    return kind(schema, registry=referencing.Registry())  # an empty registry never fetches a $ref
