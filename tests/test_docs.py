import re

import click
import pytest

from pipelines.cli import main
from pipelines.dictionary import data_dictionary
from pipelines.settings import Settings
from pipelines.toml_file import read_toml
from tests.conftest import ROOT

PAGES = {
    path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
}


def commands(group, prefix="coldstart"):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def test_the_data_dictionary_is_current():
    assert PAGES[ROOT / "docs/tables.md"] == data_dictionary(), "run `make docs`"


def test_every_command_and_option_is_documented():
    manual = "\n".join(PAGES.values())
    missing = [name for name, _ in commands(main) if name not in manual]
    for name, command in commands(main):
        flags = [max(param.opts, key=len) for param in command.params if isinstance(param, click.Option)]
        missing += [f"{name} {flag}" for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)]
    assert missing == []


def test_the_readme_lists_every_page():
    assert [
        p.name
        for p in PAGES
        if p.parent.name == "docs" and f"(docs/{p.name})" not in PAGES[ROOT / "README.md"]
    ] == []


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_examples_of_settings_are_valid(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", PAGES[ROOT / "docs/settings.md"], re.DOTALL)
    (tmp_path / "coldstart.toml").write_text("\n".join(examples))
    settings = read_toml(tmp_path / "coldstart.toml", Settings)
    assert (len(settings.labels), len(settings.prices), settings.thresholds.cold_s) == (2, 1, 5)
