"""The forms that secrets take in logs, dumps, commands and tables, and what only looks like them."""

import csv
import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bronze.redaction import REDACTED, redact_json, redact_text
from bronze.redaction.frames import redact_frame
from tests.bronze.redaction.planted import BODY, FIRST, FORMS, SECOND, leaks, planted_and_redacted
from tests.bronze.redaction.test_redaction import as_csv, streamed

OVER_LINES = [
    "env:\n  - name: HF_TOKEN\n    value: «{a}»\n  - name: MODEL_NAME\n    value: example/tiny",
    '  - name: DB_PASSWORD\n    value: "«{a} {b}»"',
    '  "name": "GITHUB_PAT",\n  "value": "«{a}»"',
    "args:\n  - --hf-token\n  - «{a}»\n  - --port\n  - http",
    '[\n  "--api-key",\n  "«{a}»",\n  "serve"\n]',
    "api_keys:\n  - «{a}»\n  - «{b}»\nmodels:\n  - example/tiny",
    '  "api_keys": [\n    "«{a}»",\n    "«{b}»"\n  ],\n  "model": "tiny"',
]

LOOK_ALIKES = """
MAX_NUM_BATCHED_TOKENS=8192 MAX_TOKENS=512 TOKENIZERS_PARALLELISM=false
TOKENIZER_PATH=/models/tok TOKENIZER_NAME=example/tiny TOKENIZER_MODE=auto
HF_TOKEN_PATH=/root/.cache/token SSL_KEY_FILE=/etc/key.pem PASSWORD_FILE=/run/secrets/db
LD_LIBRARY_PATH=/usr/lib:/lib MODEL_PATH=/models/a PYTHONPATH=/app LORA_PATTERN=q_proj GIT_PATCH=a1
PWD=/app OLDPWD=/ SSH_AUTH_SOCK=/tmp/agent.1 PRIVATE_IP=10.0.0.4 XDG_SESSION_TYPE=tty
PUBLIC_KEY=ssh-ed25519 CACHE_KEY=v2-a1 KEYBOARD=us MONKEY=patch1 BYPASS=cache1 COMPASS=north1
AUTHOR=ann1 author: ann1, authors=['ann'], authority=example.com:443, authenticated=user1
AUTH_URL=https://example.com/login AUTH_MODE=oidc AUTH_ENABLED=true USE_AUTH=1 auth=None auth=basic
WEBHOOK_TIMEOUT=30 webhook_status=delivered1 WEBHOOK_ENABLED=true
EOS_TOKEN=</s> FIRST_TOKEN_AT=2026-03-02T10:00:41Z TOKEN_LIMIT=4096
HF_TOKEN=${HF_TOKEN} DB_PASSWORD={{ RUNPOD_SECRET_db }} API_KEY=<your key> API_KEYS=[]
prompt_tokens=12, completion_tokens=40, total_tokens: 52, num_tokens=[1, 2, 4]
Avg prompt throughput: 12.5 tokens/s, Avg generation throughput: 80.1 tokens/s
Mean time to first token  212.4 ms
forward pass: 12ms, backward pass: 0.3s, pass: 2/3, pass=2
Capturing CUDA graphs, second pass: PIECEWISE
PASS: gpu_memory check
'pass_config': {'fuse_norm': True}, 'inductor_passes': {}, post_grad_custom_post_pass=fusion1
DEBUG:botocore.auth:Calculating signature using v4 auth.
INFO app.auth: user ann logged in
auth failed for user ann1
Webhook: delivered in 0.2s
admission webhook "policy.example.com" denied the request
Error: secret "hf-token" not found
failed to pull secret: context deadline exceeded
FATAL: password authentication failed for user "ann1"
password: must be at least 8 characters
HF_TOKEN is not set, so downloads may be slow
Set HF_TOKEN to enable higher rate limits
HF_TOKEN        not set
Missing key(s) in state_dict: "layers.0.weight", unexpected_keys=['lm_head.weight']
KeyError: 'HF_TOKEN'
required: ['HF_TOKEN', 'DB_PASSWORD', 'MODEL_NAME']
fields = ('password', 'username')
    token=token,
    client = Client(api_key=os.environ["API_KEY"], password=self.password)
serve --no-auth example/tiny --enable-auth example/tiny --tokenizer example/tiny --max-tokens 5
docker run -p 8000:8000 image && mkdir -p /app && mysql -h db -P 3306 -p shop
docker login -u ann --password-stdin registry.example.com
GET /api/webhooks/list and /services/Translate/Batch
{"containerRegistryAuthId": "cl1a2b3c", "auths": {}, "session_id": "a1b2", "key": "gpu1"}
NAME        TOKEN       AGE
id,api_key,p50_ms,API_KEY,delay_ms
API_KEY,delay_ms
api_key\tp50_ms\tgpu
job-1\tsecret\tRTX4090
job-1,auth,RTX4090,password,2026-03-02T10:00:41Z
| token | count | 95th |
<Error><Code>NoSuchKey</Code><Key>models/a1.bin</Key><auth>true</auth></Error>
OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4317 extra_headers=x-trace=1
acme/my-token:v3
Pulling image "ghcr.io/acme/auth:cuda12.4-ubuntu22.04", then acme/secret-sauce:latest and my-api-key:1.2.0.
{"image": "localhost:5000/acme/next-gen-token:sha-1a2b3c4", "model": "acme/password-model:7b-q4"}
job-1,acme/my-token:2026-03-02,RTX4090
+ '[' -z Qwen2.5-7B-Instruct-AWQ ']' && [[ -n /runpod-volume/a1b2c3d4e5f6 ]]
""".strip("\n").split("\n")


@pytest.mark.parametrize(("line", "redacted"), FORMS, ids=[redacted for _, redacted in FORMS])
def test_the_whole_secret_goes_and_nothing_else_in_every_envelope(line, redacted):
    assert leaks(line)
    for wrap in (str, "2026-03-02T10:00:41Z {}\r".format, lambda text: json.dumps({"line": text})):
        assert streamed(wrap(line)) == redact_text(wrap(line)) == wrap(redacted)
        assert redact_text(wrap(redacted)) == wrap(redacted)


def test_a_row_of_csv_keeps_its_cells():
    rows_themselves = ("api_key\t", "DB_PASSWORD,")
    for line, redacted in FORMS:
        if not line.startswith(rows_themselves):
            assert list(csv.reader([redact_text(as_csv(line))])) == [["before", redacted, "after"]]


@pytest.mark.parametrize("form", OVER_LINES)
@pytest.mark.parametrize(
    "wrap", [str, "2026-03-02T10:00:41Z {}".format, lambda line: json.dumps({"line": line})]
)
def test_a_name_gives_away_the_value_on_the_next_line(form, wrap):
    text, redacted = ("\n".join(map(wrap, text.split("\n"))) for text in planted_and_redacted(form))
    assert streamed(text, 16) == redact_text(text) == redact_text(redacted) == redacted


@pytest.mark.parametrize("line", LOOK_ALIKES)
def test_look_alikes_survive(line):
    assert redact_text(line) == line


@pytest.mark.parametrize(
    ("name", "is_secret"),
    [
        *((name, True) for name in ("GH_PAT", "X_AUTH", "A_WEBHOOK_URL", "MY_KEYS", "SESSION", "DB_PASS")),
        *((name, False) for name in ("MODEL_PATH", "AUTHOR", "AUTH_URL", "EOS_TOKEN", "PUBLIC_KEY")),
    ],
)
def test_a_log_and_a_reply_judge_a_variable_alike(name, is_secret):
    kept = REDACTED if is_secret else FIRST
    assert redact_text(f"{name}={FIRST}") == f"{name}={kept}"
    assert redact_json({"env": {name: FIRST}}) == {"env": {name: kept}}


@pytest.mark.parametrize("value", ["hunter2", "123456", "v3ry", "v1.0-a1b2c3d4e5f6", "main!x", "1.2$x", BODY])
def test_what_is_no_tag_goes_even_after_a_name_like_an_images(value):
    assert redact_text(f"secrets/db-password:{value}") == f"secrets/db-password:{REDACTED}"


@pytest.mark.parametrize("traced", ["+ '[' -z {} ']'", "+ [[ -n {} ]]", "+ [ -n '{}' ]"])
def test_a_key_that_a_traced_script_tests_goes(traced):
    assert streamed(traced.format(BODY)) == redact_text(traced.format(BODY)) == traced.format(REDACTED)


@pytest.mark.parametrize("rest", [";{}", ",{}", " {}", "{{{}"])
def test_what_older_rules_left_of_a_password_goes(rest):
    assert redact_text(f"DB_PASSWORD={REDACTED}{rest.format(SECOND)}") == f"DB_PASSWORD={REDACTED}"


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_password_ends_with_its_cell(delimiter):
    row = delimiter.join(["job-1", "refused password={}", "1200", "RTX 4090"])
    assert redact_text(row.format(f"{FIRST} {SECOND}")) == row.format(REDACTED)


PIECES = [*" ,;=:{}[]()\t", "DB_PASSWORD", "api_keys", "token", "auth", "--password ", " -p ", FIRST, "word"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    assert redact_text(redact_text(text)) == redact_text(text)


def test_a_tables_cells_lose_their_secrets_and_nothing_else():
    def frame(secret, random):
        env = json.dumps({"MODEL_NAME": "a/b", "X": random})
        lines = [[f"API_KEYS={secret}", None], None]
        rows = [[{"lines": lines[0], "env": env, "n": 1}, None], None]
        flat = {"^n.*$": [f"GH_PAT={secret}", None], "env": [env, "{}"], "n": 1}
        return pl.DataFrame(flat | {"lines": lines, "rows": rows})

    assert redact_frame(frame(FIRST, BODY)).equals(frame("[REDACTED]", "[REDACTED]"))
