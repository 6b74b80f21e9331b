"""`seewhy demo`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Option

from seewhy.cli.options import Json, Server

# Each module's `demonstrate(session, out)` returns its report section and its response.
_PARTS = {
    "detection": "seewhy.cli.detect_demo",
    "face": "seewhy.cli.face_demo",
    "gaze": "seewhy.cli.gaze_demo",
    "stats": "seewhy.cli.study_demo",
}


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("seewhy-demo"),
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Run every service on sample data, and write one report."""
    import json

    from seewhy.cli.output import as_dict, say
    from seewhy.cli.session import connect
    from seewhy.files.output import prepare_folder
    from seewhy.reports.page import write_page

    prepare_folder(out)
    with connect(server, list(_PARTS)) as session:
        parts = {
            service: import_module(module).demonstrate(session, out)
            for service, module in _PARTS.items()
        }
    write_page(out / "report.html", "seewhy demo", [section for section, _ in parts.values()])
    if as_json:
        print(json.dumps({service: as_dict(part[1]) for service, part in parts.items()}, indent=2))
    say(f"Open {out / 'report.html'}")
