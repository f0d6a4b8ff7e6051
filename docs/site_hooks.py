"""The MkDocs hook that writes the generated parts of the reference in place of their markers."""

import re
from html import escape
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
    return "\n".join(f"::: bt_critters{module}.{name}\n" for module, name in homes)


def commands():
    return "\n".join(_section(*named) for named in get_command(build_app([])).commands.items())


def _section(name, command):
    rows = "".join(_row(parameter) for parameter in command.params)
    table = f"| Argument or option | Meaning | Default |\n|---|---|---|\n{rows}" if rows else ""
    return f"## `{name}`\n\n{command.help}\n\n{table}"


def _row(parameter):
    if parameter.param_type_name == "argument":
        names = [parameter.name.upper()]
    else:
        value = parameter.metavar or ", ".join(getattr(parameter.type, "choices", ()))
        names = [f"{name} {value}".strip() for name in (*parameter.opts, *parameter.secondary_opts)]
    default = parameter.show_default if isinstance(parameter.show_default, str) else parameter.default
    shown = "" if default is None or isinstance(default, bool) else getattr(default, "value", default)
    meaning = escape(parameter.help or "", quote=False)
    return f"| {', '.join(f'`{name}`' for name in names)} | {meaning} | {shown} |\n"
