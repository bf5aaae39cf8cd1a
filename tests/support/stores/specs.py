"""Holds the stand-ins' exchanges against the stores' own specs, which are read in place."""

import json
import re
from functools import cache
from pathlib import Path

from jsonschema import Draft7Validator

FOLDER = Path(__file__).parents[4] / "shared" / "stores"


def check_play(request, answer):
    """Google's spec describes neither its errors nor the token service."""
    if request.path == "/token":
        return
    spec = _load("google-androidpublisher-v3-reviews.json")
    [method] = [
        method
        for method in spec["resources"]["reviews"]["methods"].values()
        if method["httpMethod"] == request.method and _fits(f"/{method['path']}", request.path)
    ]
    for name, value in request.query.items():
        parameter = method["parameters"][name]
        assert parameter["location"] == "query"
        assert parameter["type"] == "string" or value.isdecimal()
    if "request" in method:
        _validate(json.loads(request.body), method["request"], spec)
    if answer.status == 200:
        _validate(answer.body, method["response"], spec)


def check_appstore(request, answer):
    spec = _load("apple-app-store-connect-3.7.0-reviews.json")
    [path] = [path for template, path in spec["paths"].items() if _fits(template, request.path)]
    operation = path[request.method.lower()]
    parameters = {one["name"]: one["schema"] for one in operation.get("parameters", ())}
    for name, value in request.query.items():
        if name != "cursor":  # It comes from `links.next`, and the spec leaves it out.
            read = {"array": lambda listed: listed.split(","), "integer": int}
            _validate(read[parameters[name]["type"]](value), parameters[name], spec)
    if "requestBody" in operation:
        _validate(json.loads(request.body), _json_schema(operation["requestBody"]), spec)
    # The spec lists no 429, which has the shape of every other error.
    status = "400" if answer.status == 429 else str(answer.status)
    _validate(answer.body, _json_schema(operation["responses"][status]), spec)


@cache
def _load(name):
    return json.loads((FOLDER / name).read_text("utf-8"), object_hook=_strict)


def _strict(node):
    """Plain JSON Schema that refuses unknown fields, so a misspelt one can't pass."""
    if "$ref" in node and not node["$ref"].startswith("#"):
        return {"$ref": f"#/schemas/{node['$ref']}"}
    if node.get("type") == "object" and "properties" in node:
        return {"additionalProperties": False, **node}
    return node


def _fits(template, path):
    return re.fullmatch(re.sub(r"\{\w+\}", "[^/:]+", template), path)


def _json_schema(described):
    return described["content"]["application/json"]["schema"]


def _validate(value, schema, spec):
    parts = {name: spec[name] for name in ("schemas", "components") if name in spec}
    Draft7Validator({"allOf": [schema], **parts}).validate(value)
