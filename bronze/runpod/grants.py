"""An API key's grants (permissions), and which one a 403 shows to be missing."""

import re
from enum import StrEnum

KEY_EXPIRY = 'a new key expires after 30 days unless "Never expire" is ticked'


class Grant(StrEnum):
    """The values are for people. A key's REST, GraphQL and job-host grants are separate."""

    SERVERLESS_READ = "Serverless Read"
    SERVERLESS_WRITE = "Serverless Write"
    CATALOG_READ = "Catalog Read"
    BILLING_READ = "Billing Read"
    ACCOUNT_READ = "Account Read"
    # Worker logs need it, although they are a REST route.
    GRAPHQL_READ = "GraphQL Read"
    JOBS_READ = "Read on the job host"
    JOBS_WRITE = "Write on the job host"


def missing_grant(method: str, path: str, body: str, *, is_job_host: bool) -> str | None:
    """A `Grant`, or another scope in the same form. None if the refusal does not tell."""
    # A web page is a firewall's refusal, and says nothing of the key.
    if body.lstrip().startswith("<"):
        return None
    if scope := re.search(r"does not grant ([a-z][\w-]{0,30}):(read|write)\b", body):
        return f"{scope[1]} {scope[2]}".title()
    if is_job_host:
        return Grant.JOBS_READ if method == "GET" else Grant.JOBS_WRITE
    return Grant.GRAPHQL_READ if path.endswith("/logs") and "resource was denied" in body else None
