"""What `coldstart ui` and `dagster dev` load."""

from pipelines.orchestration.assembly import definitions
from pipelines.settings import read_settings

defs = definitions(read_settings())
