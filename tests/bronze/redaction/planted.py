"""Made-up secrets, assembled at run time so that no scanner takes this file for a leak."""

BODY = "Zq7" + "Xw2Lp9Rt4Vb6Nm8Kd3Hs5Jf1Gc0Ya" + "Ue"
SHAPED = [
    *(prefix + BODY for prefix in ("rpa_", "rps_", "hf_", "sk-", "sk-proj-", "ghp_", "github_pat_")),
    "AKIA" + BODY[:16].upper(),
    "eyJ" + BODY + ".eyJ" + BODY + "." + BODY,
]
# Only their surroundings give these away.
ANNOUNCED = [
    "Authorization: Bearer {}",
    "authorization: Basic {}",
    "headers={{'Authorization': 'Bearer {}'}}",
    "vllm serve m --hf-token {} --port 80",
    "vllm serve m --api-key={}",
    "vllm serve m --api-key first-key-1 {} --port 80",
    "['vllm', '--api-key', '{}']",
    "non-default args: {{'api_key': ['other', '{}'], 'max_model_len': 4096}}",
    "Namespace(hf_token='{}', tokenizer=None)",
    'export AWS_SECRET_ACCESS_KEY="{}"',
    "HF_TOKEN={}",
    "MY_SERVICE_KEY={} python main.py",
    "db password: {}",
    'password = "two words {}"',
    '{{"apiKey": "a\\"{}"}}',
    "x-api-key: {}",
    "Cookie: theme=dark; session={}",
    "git clone https://user:{}@example.com/repo",
    "redis://:{}@cache:6379/0",
    "redis://:a,{}@cache:6379/0",
    "postgres://app:7a,{}@db/x",
    "https://{}@example.com",
    "https://bucket.example.com/w.bin?X-Amz-Date=1&X-Amz-Signature={}&x=1",
    "https://cdn.example.com/w.bin?Expires=1&Signature={}",
    "https://account.example.com/w.bin?sv=1&sig={}",
    "Incorrect API key provided: {}",
    "ENV HF_TOKEN {}",
    "[('x-api-key', '{}')]",
    "<password>{}</password>",
    "curl -u admin:{} https://example.com",
]
LINES = [f"using {secret} now" for secret in SHAPED] + [line.format(BODY) for line in ANNOUNCED]
KEY_LINES = [
    "-----BEGIN RSA " + "PRIVATE KEY-----",
    BODY * 2,
    BODY * 2,
    BODY[:12],
    "-----END RSA " + "PRIVATE KEY-----",
]


def leaks(text):
    return BODY[:12].lower() in text.lower()
