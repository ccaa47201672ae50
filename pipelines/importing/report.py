"""The released name of `pipelines.cli.import_progress`. Nothing in the project imports it."""

from pipelines.cli.import_progress import Report
from pipelines.importing.summary import REJECTIONS_SHOWN

__all__ = ["REJECTIONS_SHOWN", "Report"]
