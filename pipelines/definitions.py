"""What `coldstart ui` and `dagster dev` load."""

from pipelines.orchestration.assembly import definitions, with_cluster_jobs
from pipelines.orchestration.campaign_files import outlines_as_loaded
from pipelines.settings import read_settings

_settings = read_settings()
defs = with_cluster_jobs(definitions(_settings, outlines=outlines_as_loaded(_settings)), _settings)
