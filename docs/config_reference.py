"""Writes the config reference from the schema: python -m docs.config_reference > docs/config.md"""

import ast
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any, Literal, get_args, get_origin

from detectors.registry import DETECTORS
from monitor.config.connections import SinkSettings, SourceSettings
from monitor.config.schema import Config
from monitor.config.section import Section
from monitor.presets.metrics import BESIDE_SERIES
from monitor.presets.registry import PRESETS
from monitor.sinks.registry import SINKS
from monitor.sources.registry import SOURCES

INTRODUCTION = """# Config reference

A config is a YAML file, or the equivalent dict in Python. `monitor init FILE` drafts one and `monitor check -c CONFIG`
validates it; an unknown key is an error. Write durations as `500ms`, `30s`, `5m`, `12h`, `7d` or `8w`. `${NAME}` in
any value is replaced by that environment variable. Paths are relative to the working directory.

This page is generated from the schema by `docs/config_reference.py`.
"""
PRESETS_PAGE = """## Presets

{}
`buckets.measures` defaults to `count, mean` under `metrics`, `count` with `fields.currency`, and otherwise
`count, sum`. Presets also change the defaults of some detector options:

{}
"""
BY_PRESET = {"rate", "resolve_after", "expire_after", "keys", "detectors", "measures"}
FILLED_IN = {"alerts", "limits"}
UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


def table(header: list[str], rows: Iterator[list[str]] | list[list[str]]) -> str:
    first, *others = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([first, "|---" * len(header) + "|", *others]) + "\n"


def parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for each in get_args(annotation):
        yield from parts(each)


def meanings(section: type[Section]) -> dict[str, str]:
    """The docstring under each attribute."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(section))).body
    return {
        ast.unparse(first.target): " ".join(ast.literal_eval(second.value).split())
        for first, second in itertools.pairwise(definition.body)
        if isinstance(first, ast.AnnAssign) and isinstance(second, ast.Expr)
    }


def shown(value: Any) -> str:
    if value == timedelta(0):
        value = "0s"
    elif isinstance(value, timedelta):
        unit, size = next((unit, size) for unit, size in UNITS if not value.total_seconds() % size)
        value = f"{value.total_seconds() / size:g}{unit}"
    elif isinstance(value, tuple):
        value = ", ".join(map(str, value))
    elif isinstance(value, bool):
        value = str(value).lower()
    return "" if value is None or value in ("", {}) or isinstance(value, Section) else f"`{value}`"


def default(section: type[Section], name: str) -> str:
    field = section.model_fields[name]
    if name in BY_PRESET:
        return "by preset"
    if not field.is_required():
        return shown(field.default)
    is_optional = name in FILLED_IN or issubclass(section, SinkSettings)
    return "" if is_optional else "required"


def key_rows(section: type[Section]) -> Iterator[list[str]]:
    """Of the keys that this class itself declares."""
    for name, meaning in meanings(section).items():
        field = section.model_fields[name]
        literals = [kind for kind in parts(field.annotation) if get_origin(kind) is Literal]
        choices = [f"`{each}`" for kind in literals for each in get_args(kind)]
        if not all(choice in meaning for choice in choices):
            meaning += f" Choices: {', '.join(choices)}."
        yield [f"`{field.alias or name}`", default(section, name), meaning]


def sink_rows() -> Iterator[list[str]]:
    for kind, sink in SINKS.items():
        for key, value, meaning in key_rows(sink.Settings):
            yield [key, value, meaning if key == f"`{kind}`" else f"With `{kind}`. {meaning}"]


def heading_and_table(path: str, rows: list[list[str]]) -> str:
    heading = f"`{path}`" if path else "Top level"
    return f"## {heading}\n\n" + table(["Key", "Default", "Meaning"], rows)


def sections(section: type[Section], path: str = "") -> Iterator[str]:
    if section is SourceSettings:
        for kind, source in SOURCES.items():
            if source.Settings.model_fields:
                yield from sections(source.Settings, f"{path}.{kind}")
        return
    rows = [row for each in reversed(section.__mro__) if issubclass(each, Section) for row in key_rows(each)]
    if section is SinkSettings:
        rows = [*sink_rows(), *rows]
    yield heading_and_table(path, rows)
    for name, field in section.model_fields.items():
        suffix = {tuple: "[]", dict: ".NAME"}.get(get_origin(field.annotation), "")
        for kind in parts(field.annotation):
            if inspect.isclass(kind) and issubclass(kind, Section):
                yield from sections(kind, f"{path}.{name}{suffix}".lstrip("."))


def listed(options: Mapping[str, object]) -> str:
    return ", ".join(f"{option} {shown(value)}" for option, value in options.items())


def presets() -> str:
    keys = {"detectors": "detectors", "alerts.rate": "rate", "alerts.resolve_after": "resolve_after"}
    keys |= {"alerts.expire_after": "expire_after", "limits.keys": "max_keys"}
    rows = [[f"`{key}`", *(shown(getattr(preset, name)) for preset in PRESETS.values())] for key, name in keys.items()]
    options = [
        f"- `{name}`, `{kind}`: {listed(given)}"
        for name, preset in PRESETS.items()
        for kind, given in preset.detector_options.items()
    ]
    options += [
        f"- `metrics`, `{kind}` beside `series`, unless `window` is set: {listed(given)}"
        for kind, given in BESIDE_SERIES.items()
    ]
    return PRESETS_PAGE.format(table(["", *(f"`{name}`" for name in PRESETS)], rows), "\n".join(options))


def detectors() -> Iterator[str]:
    yield "## Detectors\n"
    for kind, detector in DETECTORS.items():
        text = inspect.getdoc(detector) or ""
        options = dict(re.findall(r"^    (\w+): (.*(?:\n        .*)*)", text.partition("Args:")[2], re.MULTILINE))
        rows = [
            [
                f"`{name}`",
                "required" if each.default is each.empty else shown(each.default),
                " ".join(options[name].split()),
            ]
            for name, each in inspect.signature(detector).parameters.items()
        ]
        idea = text.partition("\n\n")[0]
        yield f"### `{kind}`\n\n{idea}\n" + (f"\n{table(['Option', 'Default', 'Meaning'], rows)}" if rows else "")


if __name__ == "__main__":
    print("\n".join([INTRODUCTION, *sections(Config), presets(), *detectors()]), end="")
