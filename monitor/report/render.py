"""A page as HTML, with its styles, its scripts and the chart library inside it."""

import base64
import contextlib
import functools
import gzip
import hashlib
from collections.abc import Callable, Collection, Iterator
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from monitor.outputs.atomic import replacing
from monitor.report.page import MAX_ROWS, Page
from monitor.report.text import shown

MAX_CONTENT_BYTES = 5_500_000  # with the chart library, under 8 MB
_SHARED_SCRIPTS = ("charts.js", "tables.js", "sections.js")


@contextlib.contextmanager
def report_file(path: Path, inputs: Collection[Path] = ()) -> Iterator[Callable[[Page], object]]:
    """Gives the function that writes the page. A name that cannot be written is refused before the work."""
    with replacing(path, (".html", ".htm"), inputs) as partial:
        yield lambda page: partial.write_bytes(document(page))


def document(page: Page, live: bool = False) -> bytes:
    parts = _parts(["page.css"], [*_SHARED_SCRIPTS, "incident.js", "page.js"], may_connect=live)
    return _render("document.html", page=page, live=live, content=Markup(content(page).decode()), **parts)


def console_document(label_words: tuple[str, str]) -> bytes:
    """It holds no data. `label_words` are the preset's names for the verdicts."""
    parts = _parts(["page.css", "console.css"], [*_SHARED_SCRIPTS, "console.js"], may_connect=True)
    genuine, fraud = label_words
    return _render("console.html", live=False, genuine=genuine, fraud=fraud, **parts)


def _parts(styles: list[str], scripts: list[str], may_connect: bool) -> dict[str, Markup]:
    """What a document holds beside its content, and the policy that lets nothing else run."""
    style, script = ("\n".join(map(_asset, names)) for names in (styles, scripts))
    library, library_hash = _library()
    policy = (
        f"default-src 'none'; script-src {_hash(script.encode())} {library_hash}; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    if may_connect:
        policy += "; connect-src 'self'"
    return {"policy": Markup(policy), "style": Markup(style), "script": Markup(script), "library": Markup(library)}


def content(page: Page) -> bytes:
    """What a live view replaces when it refreshes. Tables give up their last rows if it would be too large."""
    max_rows = MAX_ROWS
    while True:
        html = _render("content.html", page=page, max_rows=max_rows)
        if len(html) <= MAX_CONTENT_BYTES or max_rows <= 1:
            return html
        max_rows = max_rows * 3 // 4


def _render(template: str, **values: Any) -> bytes:
    return _templates().get_template(template).render(values).encode(errors="replace")


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        finalize=_mask_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    templates.filters["kind"] = lambda section: type(section).__name__
    return templates


def _mask_text(value: object) -> object:
    """Every value that a template prints passes through here."""
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return shown(value) if is_plain_text else value


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


@functools.cache
def _library() -> tuple[str, str]:
    """Plotly, packed to less than half its size, and the hash that lets it run."""
    from plotly.offline import get_plotlyjs

    source = get_plotlyjs().encode()
    return base64.b64encode(gzip.compress(source, 4, mtime=0)).decode(), _hash(source)


def _hash(script: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"
