"""Cold-start analytics for serverless GPUs: the Python interface.

boots = coldstart.explain("worker.log")
lake = coldstart.Lake("lake")
lake.import_files("requests.csv", gpu="4090")
lake.build()
lake.table("coldstart_by_pool")
"""

import _coldstart_entry

_coldstart_entry.claim_packages()

from bronze.errors import ColdstartError, MisuseError
from bronze.files.limits import UnreadableFileError
from pipelines.api.lake import Lake
from pipelines.api.logs import explain
from pipelines.deciding.compare import Comparison
from pipelines.deciding.replay import WhatIf
from pipelines.explaining import ExplainedBoot, Explanation
from pipelines.importing.result import ImportFailedError, ImportResult
from pipelines.lake.build_result import BuildResult
from pipelines.lake.reader import NotBuiltError, QueryError
from pipelines.monitoring.check import CheckReport
from pipelines.monitoring.findings import Finding
from pipelines.monitoring.status import Status
from pipelines.report import WrittenReport

__all__ = [
    "BuildResult",
    "CheckReport",
    "ColdstartError",
    "Comparison",
    "ExplainedBoot",
    "Explanation",
    "Finding",
    "ImportFailedError",
    "ImportResult",
    "Lake",
    "MisuseError",
    "NotBuiltError",
    "QueryError",
    "Status",
    "UnreadableFileError",
    "WhatIf",
    "WrittenReport",
    "explain",
]
