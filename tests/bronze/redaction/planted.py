"""Made-up secrets, assembled at run time so that no scanner takes this file for a leak."""

import re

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
    "Generated password for root: {}",
    "ENV HF_TOKEN {}",
    "[('x-api-key', '{}')]",
    "<password>{}</password>",
    "curl -u admin:{} https://example.com",
]
# Each form must lose what stands in «», and keep the rest. These two look like no key.
FIRST, SECOND = "plum" + "4tree", "oak" + "7leaf"
_FORMS = r"""
DB_PASSWORD=«{a};{b}»
DB_PASSWORD=«{a},{b}»
DB_PASSWORD=«{a} {b}»
DB_PASSWORD=«{a}, {b}»
DB_PASSWORD=«{a}{{{b}»
DB_PASSWORD=«{{{a}}}{b}»
DB_PASSWORD=«[{a}]{b}»
DB_PASSWORD=«<{a}{b}»
DB_PASSWORD=«{a};x={b}»
DB_PASSWORD=«{a}&x={b}»
DB_PASSWORD=«{a}'{b}»
DB_PASSWORD=«{a}"{b}»
DB_PASSWORD=«{a}\{b}»
DB_PASSWORD=«{a} {b}» MODEL_NAME=example/tiny
2026-03-02 10:00:41,123 INFO DB_PASSWORD=«{a},{b}»
CUDA_VISIBLE_DEVICES=0,1 DB_PASSWORD=«{a},{b}»
declare -x SMTP_PASS="«{a} {b}»"
SECRET_KEY=«django-{a}(;{b}»
JWT_SECRET=«{a} and {b}»
PGPASSWORD=«{a};{b}» psql -h db
SSHPASS=«{a}»
ADMIN_PW=«{a}»
MYSQL_PWD=«{a}»
API_KEYS=«{a},{b}»
API_KEYS=«{a}, {b}»
API_KEYS=«{a} {b}»
API_KEYS=«[{a}, {b}]»
VLLM_API_KEY=«{a},{b}»
ALLOWED_KEYS=«{a};{b}»
ACCESS_TOKENS=«{a},{b}»
api_tokens: «{a}, {b}»
GITHUB_PAT=«{a}»
GH_PAT_2=«{a}»
github_pat: «{a}»
BASIC_AUTH=«ann:{a}»
REDIS_AUTH=«{a}»
AUTH_HEADER=Basic «{a}»
TOKEN_FOR_UPLOADS=«{a}»
HASH_SALT=«{a}»
SENTRY_DSN=«{a}»
S3_CREDS=«{a}:{b}»
ALERT_WEBHOOK=«https://example.com/in/{a}»
SLACK_WEBHOOK_URL=«https://example.com/in/{a}»
WEBHOOK_ON_FAILURE=«https://example.com/in/{a}»
{{'webhook': '«https://example.com/in/{a}»', 'id': 'job-1'}}
posting to https://hooks.slack.com/services/«T01{A}/B01{A}/{b}» failed
posting to https://hooks.slack.com/triggers/«{a}/{b}» failed
Max retries exceeded with url: /services/«T01{A}/B01{A}/{b}» (Caused by a timeout)
404 for url: https://discord.com/api/webhooks/«123456789/{a}-{b}»
https://discordapp.com/api/v10/webhooks/«123456789/{a}»?wait=true
https://example.webhook.office.com/webhookb2/«{a}@x/IncomingWebhook/{b}»
https://hooks.zapier.com/hooks/catch/«123/{a}/»
GET https://api.telegram.org/bot«1234567:{a}»
launch.py --gradio-auth «ann:{a},bob:{b}» --listen
launch.py --api-auth=«ann:{a}» --listen
serve --auth «ann:{a}» --port 80
serve --basic-auth '«ann:{a} {b}»' --port 80
serve --password «{a};{b}» model
serve --db-pass «{a}» --port 80
redis-server --requirepass «{a}» --port 6379
jupyter lab --ServerApp.token=«{a}» --port 80
java -Ddb.password=«{a}» -jar app.jar
docker run -e DB_PASSWORD=«{a},{b}» -e MODEL_NAME=x image
docker run -e 'DB_PASSWORD=«{a} {b}»' image
docker login -u ann -p «{a}» registry.example.com
echo «{a}» | docker login -u ann --password-stdin registry.example.com
echo "root:«{a}»" | chpasswd
mysql -u root -p«{a}» shop
redis-cli -h cache -a «{a}» ping
sshpass -p '«{a} {b}»' ssh host
wandb login «{a}{b}{a}»
ngrok config add-authtoken «{a}»
curl -s --user ann:«{a}» https://example.com
aws configure set aws_secret_access_key «{a}»
machine example.com login ann password «{a}»
CREATE USER ann WITH PASSWORD '«{a} {b}»';
Step 4/9 : ENV DB_PASSWORD «{a}»
{{"auths": {{"registry.example.com": {{"auth": "«{a}==»"}}}}}}
{{'auths': {{'registry.example.com': {{'auth': '«{a}==»'}}}}}}
DOCKER_AUTH_CONFIG={{"auths": {{"r": {{"auth": "«{a}»"}}}}}}
{{"Env": ["PATH=/bin", "DB_PASSWORD=«{a} {b}»", "GITHUB_PAT=«{a}»"]}}
    auth: «{a}==»
  .dockerconfigjson: «{a}»
//registry.example.com/:_auth=«{a}»
      - POSTGRES_PASSWORD=«{a} {b}»
      POSTGRES_PASSWORD: «correct horse {a}»
  password: «{a}; {b}»
password = «{a} {b}»
Server=db;Uid=ann;Pwd=«{a}»;Database=shop
DRIVER=x;UID=ann;PWD=«{a}»;DATABASE=shop
host=db password=«{a},{b}» dbname=shop
login user=ann pass=«{a}»
Settings(db_password=«{a};{b}», port=5432)
    requests.get(url, auth=("«ann»", "«{a}»"))
    requests.get(url, auth=HTTPBasicAuth('«ann»', '«{a}»'))
    os.environ["GITHUB_PAT"] = "«{a}»"
    os.environ.setdefault("DB_PASSWORD", "«{a} {b}»")
environ({{'HOME': '/root', 'UPSTREAM_AUTH': '«{a}»'}})
[{{'name': 'DB_PASSWORD', 'value': '«{a} {b}»'}}]
EnvVar(name='GITHUB_PAT', value='«{a}»')
{{"Name": "DB_PASSWORD", "Value": "«{a}»"}}
HF_TOKEN          «{a}»
DB_PASSWORD       «{a} {b}»
DB_PASSWORD{tab}«{a}»
api_key{tab}«{a}»
DB_PASSWORD,«{a}»
| API_KEY | «{a}» | from the environment |
│ db_password │ «{a} {b}» │
  wandb_api_key ................ «{a}»
GITHUB_PAT -> «{a}»
HF_TOKEN «{a}»
<server><username>ann</username><password>«{a} {b}»</password></server>
<SecretAccessKey>«{a}»</SecretAccessKey><SessionToken>«{b}»</SessionToken>
**API_KEY**: «{a}»
`API_KEY`: «`{a}`»
OTEL_EXPORTER_OTLP_HEADERS=«x-team={a},x-other={b}»
"""


def _filled(form):
    return form.format(a=FIRST, b=SECOND, A=FIRST.upper(), tab="\t")


def planted_and_redacted(form):
    """A form as it is written, and as it must be stored."""
    return re.sub("[«»]", "", _filled(form)), re.sub("(?s)«.*?»", "[REDACTED]", _filled(form))


FORMS = [planted_and_redacted(form) for form in _FORMS.strip("\n").split("\n")]
LINES = [f"using {secret} now" for secret in SHAPED] + [line.format(BODY) for line in ANNOUNCED]
KEY_LINES = [
    "-----BEGIN RSA " + "PRIVATE KEY-----",
    BODY * 2,
    BODY * 2,
    BODY[:12],
    "-----END RSA " + "PRIVATE KEY-----",
]


def leaks(text):
    return any(secret.lower() in text.lower() for secret in (BODY[:12], FIRST, SECOND))
