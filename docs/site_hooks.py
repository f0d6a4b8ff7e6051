"""The MkDocs hook that writes the generated parts of the reference in place of their markers."""

import re
from pathlib import Path

from typer.main import get_command

from bt_critters.cli.app import build_app

STUB = Path(__file__).parents[1] / "bt_critters" / "__init__.pyi"


def on_page_markdown(markdown, **_):
    writers = {"<!-- Each command -->": commands, "<!-- Each public name -->": public_names}
    for marker, write in writers.items():
        if marker in markdown:
            markdown = markdown.replace(marker, write())
    return markdown


def public_names():
    """mkdocstrings cannot follow lazy imports, so it is told where each name is defined."""
    homes = re.findall(r"^from (\S+) import (\w+)", STUB.read_text(encoding="utf-8"), re.MULTILINE)
    homes.sort(key=lambda home: home[1].casefold())
    return "\n".join(f"::: bt_critters{module}.{name}\n" for module, name in homes if not name.isupper())


def commands():
    return "\n".join(_section(*named) for named in get_command(build_app([])).commands.items())


def _section(name, command):
    context = command.context_class(command)
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    items = "".join(f"- `{usage}`: {meaning}\n" for usage, meaning in records)
    return f"## {name}\n\n{command.help}\n\n{items}"
