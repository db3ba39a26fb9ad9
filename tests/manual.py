"""The generated parts of the manual. Run this file to write them; a test fails when they are out of date."""

import json
import re
from importlib.resources import files
from pathlib import Path

import click

from lotel.core.cli import main

DOCS = Path(__file__).parents[1] / "docs"


def help_sections(command, name, parent=None):
    context = click.Context(command, info_name=name, parent=parent, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from help_sections(command.get_command(context, child), child, context)


def commands_page():
    return "\n".join(
        [
            "# Commands\n",
            "This page is generated from `--help`. A command exits 0 on success, an empty or missing log included;",
            "1 on failure; and 2 on a usage error.\n",
            *help_sections(main, "lotel"),
        ]
    )


def record_page():
    schema = json.loads(files("lotel.core").joinpath("record.schema.json").read_bytes())
    fields = schema["properties"] | {"attr.*": next(iter(schema["patternProperties"].values()))}
    rows = ["| Field | Meaning |", "|---|---|"]
    for name, field in fields.items():
        values = f" One of {', '.join(f'`{value}`' for value in field['enum'])}." if "enum" in field else ""
        rows.append(f"| `{name}` | {field['description']}{values} |")
    page = (DOCS / "record.md").read_text(encoding="utf-8")
    return re.sub(r"(?<=<!-- fields -->\n).*(?=<!-- /fields -->)", lambda _: "\n".join([*rows, ""]), page, flags=re.S)


if __name__ == "__main__":
    for path, text in {DOCS / "commands.md": commands_page(), DOCS / "record.md": record_page()}.items():
        path.write_text(text, encoding="utf-8")
