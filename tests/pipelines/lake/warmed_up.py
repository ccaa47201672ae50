"""Imported by the process that commands are forked from. Does once what each would do on its first call."""

import importlib

from bronze.redaction import redact_text
from pipelines.lake import catalog

for module in ("filelock", "pipelines.settings", "pipelines.cli.building", "pipelines.importing.landing"):
    importlib.import_module(module)
for command in ("build", "import_", "poll"):
    importlib.import_module(f"pipelines.cli.commands.{command}")
for step in catalog.steps():
    catalog.step_version(step)
catalog.code_version()
redact_text("")
