"""Holds requests and replies against Runpod's OpenAPI file.

    spec = OpenApi(shared)
    spec.check_request("PATCH", url_or_path, body)    # raises AssertionError, naming the field
    spec.check_reply("GET", url_or_path, 200, body)
    spec.check(response)                              # both halves of a `requests.Response`

The live API is newer than the file: `covers` is false for the metrics routes, and the paging parameters
are let through.
"""

import json
import re
from functools import cache
from urllib.parse import parse_qsl, urlsplit

from jsonschema import Draft202012Validator, FormatChecker

NEWER_PARAMETERS = {"limit", "cursor"}
RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")

FORMATS = FormatChecker(formats=[])
FORMATS.checks("date-time")(lambda value: not isinstance(value, str) or bool(RFC_3339.fullmatch(value)))


@cache
def _load(path):
    return json.loads(path.read_text(encoding="utf-8"))


class OpenApi:
    def __init__(self, shared):
        self._document = _load(shared / "runpod" / "openapi-v2.json")

    def covers(self, method, url):
        return self._find(method, url) is not None

    def check(self, response):
        request = response.request
        self.check_request(request.method, request.url, json.loads(request.body) if request.body else None)
        body = response.json() if response.content else None
        media_type = response.headers.get("Content-Type")
        self.check_reply(request.method, request.url, response.status_code, body, media_type)

    def check_request(self, method, url, body=None):
        operation = self._operation(method, url)
        parameters = [self._resolve(parameter) for parameter in operation.get("parameters", [])]
        schemas = {p["name"]: p["schema"] for p in parameters if p["in"] == "query"}
        for name, text in parse_qsl(urlsplit(url).query, keep_blank_values=True):
            if name not in NEWER_PARAMETERS:
                assert name in schemas, f"{method} {url}: no such parameter as {name}"
                self._validate(self._typed(text, schemas[name]), schemas[name], f"{method} {url}: {name}")
        if "requestBody" in operation:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            self._validate(body, schema, f"{method} {url}: request")
        else:
            assert body is None, f"{method} {url} takes no body"

    def check_reply(self, method, url, status, body=None, media_type=None):
        replies = self._operation(method, url)["responses"]
        assert str(status) in replies or status >= 400, f"{method} {url} never answers {status}"
        content = self._resolve(replies.get(str(status)) or replies["default"]).get("content")
        if not content:
            assert body is None, f"{method} {url}: a {status} has no body"
            return
        [(expected_type, described)] = content.items()
        assert (media_type or expected_type).startswith(expected_type), f"{method} {url}: {media_type}"
        self._validate(body, described["schema"], f"{method} {url}: {status} reply")

    def _find(self, method, url):
        path = "/v2/" + urlsplit(url).path.split("/v2/", 1)[-1].lstrip("/")
        for template, operations in self._document["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path) and method.lower() in operations:
                return operations[method.lower()]
        return None

    def _operation(self, method, url):
        operation = self._find(method, url)
        assert operation is not None, f"the OpenAPI file has no {method} {url}"
        return operation

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        _, _, section, name = node["$ref"].split("/")
        return self._document["components"][section][name]

    def _typed(self, text, schema):
        kind = self._resolve(schema).get("type")
        if kind == "array":
            return text.split(",")
        return int(text) if kind == "integer" and re.fullmatch(r"-?\d+", text) else text

    def _validate(self, value, schema, subject):
        whole = {**schema, "components": self._document["components"]}
        errors = Draft202012Validator(whole, format_checker=FORMATS).iter_errors(value)
        problems = [f"{error.json_path}: {error.message}" for error in errors]
        assert not problems, f"{subject}: {'; '.join(problems)}"
