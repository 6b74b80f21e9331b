"""One self-contained HTML page, made of sections. Templates escape all text."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from seewhy import __version__
from seewhy.files.output import replacing


@dataclass(frozen=True)
class Section:
    """A template in `templates/`, which sees `data` under that name."""

    template: str
    data: object


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Sections are written as they are rendered, so `data` may hold generators."""
    templates = Environment(
        loader=PackageLoader("seewhy.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html")
    with replacing(path) as file:
        for text in page.generate(title=title, sections=sections, version=__version__):
            file.write(text.encode(errors="replace"))
