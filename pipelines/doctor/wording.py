"""A diagnosis as text and as JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

from bronze.runpod.grants import Grant
from bronze.runpod.transport import Json
from pipelines.doctor.diagnosis import Diagnosis


def as_json(diagnosis: Diagnosis) -> Json:
    return {
        "is_ok": diagnosis.is_ok,
        "is_simulated": diagnosis.is_simulated,
        "endpoint_id": diagnosis.endpoint_id,
        "missing_grants": diagnosis.missing_grants,
        "account": asdict(diagnosis.account) if diagnosis.account else None,
        "checks": [asdict(finding) for finding in diagnosis.findings],
    }


def as_lines(diagnosis: Diagnosis) -> Iterator[str]:
    simulated = " (simulated)" if diagnosis.is_simulated else ""
    tried_on = f", tried on endpoint {diagnosis.endpoint_id}" if diagnosis.endpoint_id else ""
    titles = {
        "local": "Settings and lake",
        "routes": f"Runpod's read routes{simulated}{tried_on}",
        "account": f"Account{simulated}",
        "cluster": "Kubernetes",
    }
    width = max(len(finding.check) for finding in diagnosis.findings)
    for section, findings in diagnosis.sections.items():
        if findings:
            yield titles[section]
            yield from (f"  {each.status:<7}  {each.check:<{width}}  {each.message}" for each in findings)
            yield ""
    yield from _conclusion(diagnosis)


def _conclusion(diagnosis: Diagnosis) -> Iterator[str]:
    counts = Counter(finding.status for finding in diagnosis.findings)
    tally = ", ".join(
        f"{status}: {counts[status]}" for status in ("failed", "warning", "skipped", "ok") if counts[status]
    )
    if not diagnosis.is_ok:
        yield f"Not ready ({tally})."
    elif not (diagnosis.routes or diagnosis.cluster):
        yield "The settings and the lake are usable. The account was not checked."
    else:
        yield f"{'Nothing failed' if counts['skipped'] else 'Ready'} ({tally})."
    if diagnosis.missing_grants:
        yield f"In Runpod's console, give the key: {', '.join(diagnosis.missing_grants)}."
    if any(finding.differences for finding in diagnosis.findings):
        yield "Runpod's API may have changed. `--save FILE` writes the replies' shapes for a bug report."
    if diagnosis.account:
        if diagnosis.routes["logs"].finding.status == "skipped":
            yield f"Logs need {Grant.GRAPHQL_READ}. To check it, give --endpoint one that has a worker."
        yield f"Not checked: a campaign also needs {Grant.SERVERLESS_WRITE}, and {Grant.JOBS_WRITE}."
