"""The file that `doctor --save` writes: each route's verdict and its reply's shape, with no values."""

import json
from importlib.metadata import version
from pathlib import Path

from bronze.errors import MisuseError
from bronze.runpod.errors import RunpodError
from bronze.runpod.transport import Json
from pipelines import output_files
from pipelines.doctor.diagnosis import Diagnosis
from pipelines.doctor.shapes import shapes_of

MARK = "coldstart_doctor_shapes"


def bug_report(diagnosis: Diagnosis) -> Json:
    """No message goes in, since messages name ids, hosts and paths."""
    checks = diagnosis.routes
    shapes = shapes_of({route: check.reply for route, check in checks.items() if check.reply is not None})
    routes = {
        route: {
            "status": check.finding.status,
            "http_status": check.error.status if isinstance(check.error, RunpodError) else None,
            "missing_grant": check.finding.grant,
            "differences": [str(difference) for difference in check.finding.differences],
            "shape": shapes.get(route),
        }
        for route, check in checks.items()
    }
    return {
        MARK: 1,
        "version": version("coldstart"),
        "is_simulated": diagnosis.is_simulated,
        "routes": routes,
    }


def refuse_to_overwrite(path: Path) -> None:
    opening = [b"{", f'"{MARK}":1,'.encode()]
    output_files.refuse_to_overwrite(
        path, "doctor --save", lambda head: head.replace(b" ", b"").split()[:2] == opening
    )
    if not path.parent.is_dir():
        raise MisuseError(f"there is no folder {path.parent} to save {path.name} in")


def save_bug_report(diagnosis: Diagnosis, path: Path) -> None:
    refuse_to_overwrite(path)
    path.write_text(json.dumps(bug_report(diagnosis), indent=2) + "\n", encoding="utf-8")
