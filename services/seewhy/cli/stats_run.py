"""Sends a statistics command's tables, and prints and saves the answer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seewhy.cli.local_files import name_of
from seewhy.cli.output import as_dict, print_json, print_table, printable, say
from seewhy.cli.session import connect
from seewhy.client import Client
from seewhy.errors import InvalidInputError
from seewhy.files.output import prepare_folder, replacing
from seewhy.reports.stats import Summary, summarise
from seewhy.settings import MIB
from seewhy.v1 import stats_pb2 as pb

_MOST_ROWS, _MOST_EXCLUSIONS = 60, 20
_LARGEST_IN_A_MESSAGE = 8 * MIB


@dataclass(frozen=True)
class Run:
    out: Path | None
    server: str | None
    as_json: bool

    def call(self, method: str, files: Mapping[str, Path], **fields: Any) -> None:
        """`files` and `fields` make the request, under its fields' names."""
        if self.out:
            prepare_folder(self.out)
        try:
            request = getattr(pb, f"{method}Request")(**fields)
        except ValueError:
            raise InvalidInputError("a name is not valid UTF-8; type it again") from None
        with connect(self.server, ["stats"]) as session:
            for field, path in files.items():
                getattr(request, field).CopyFrom(_table(path, session.client))
            response = getattr(session.client.stats, method)(request)
        summary = summarise(response)
        if self.out:
            _check_inputs_survive(summary, self.out, files)
            _save(response, summary, self.out)
        if self.as_json:
            print_json(response)
        else:
            _print(summary)
        _list_exclusions(summary)
        if self.out:
            say(f"Open {self.out / 'report.html'}")


def _table(path: Path, client: Client) -> pb.DataTable:
    name = name_of(path)
    try:
        if path.stat().st_size > _LARGEST_IN_A_MESSAGE:
            return pb.DataTable(name=name, upload=client.upload([(name, path)]))
        return pb.DataTable(name=name, file=path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"cannot read {name}: {error.strerror}") from None


def _check_inputs_survive(summary: Summary, out: Path, files: Mapping[str, Path]) -> None:
    for name in (*(f"{name}.csv" for name in summary.messages), "run.json", "report.html"):
        if (target := out / name).exists() and any(map(target.samefile, files.values())):
            raise InvalidInputError(f"the results would overwrite {target}; give another --out")


def _save(response: Any, summary: Summary, out: Path) -> None:
    from seewhy.reports.page import write_page
    from seewhy.reports.stats_files import save_tables, section

    save_tables(summary, out)
    with replacing(out / "run.json") as file:
        file.write(json.dumps(as_dict(response)).encode())
    write_page(out / "report.html", summary.title, [section(summary)])


def _print(summary: Summary) -> None:
    for table in summary.tables:
        print_table(table.header, table.rows(_MOST_ROWS))
        if (more := len(table.items) - _MOST_ROWS) > 0:
            print(f"… and {more:,} more, which --out or --json gives in full")
        print()
    for line in (*summary.sentences[:_MOST_ROWS], *summary.notes):
        print(printable(line))


def _list_exclusions(summary: Summary) -> None:
    for exclusion in summary.exclusions[:_MOST_EXCLUSIONS]:
        say(f"left out: {': '.join(filter(None, [exclusion.subject, exclusion.reason]))}")
    if (more := len(summary.exclusions) - _MOST_EXCLUSIONS) > 0:
        say(f"left out: {more:,} more, which --out or --json lists")
