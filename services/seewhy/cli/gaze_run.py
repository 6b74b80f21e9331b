"""Sends a gaze command's files, follows its job, and shows the results."""

import os
from pathlib import Path

from seewhy.cli.gaze_options import Reading, Running
from seewhy.cli.gaze_output import OUTPUT_FILES, present_job
from seewhy.cli.gaze_requests import read_options
from seewhy.cli.output import say
from seewhy.cli.session import connect
from seewhy.errors import InvalidInputError
from seewhy.files.output import prepare_folder
from seewhy.reports.gaze_pictures import Photos
from seewhy.v1 import gaze_pb2 as pb

_Request = (
    pb.StartReadRequest | pb.StartAnalyzeRequest | pb.StartScoreRequest | pb.StartAttentionRequest
)
_EXPORTS = ".asc", ".gz", ".csv", ".tsv", ".txt", ".xls", ".xlsx"


class Run:
    def __init__(self, files: list[Path], reading: Reading, running: Running) -> None:
        self._running = running
        self._paths = list({path.resolve(): path for f in files for path in _exports(f)}.values())
        self._photos = Photos.find(reading.images or [])
        self.read_options = read_options(reading, {} if reading.size else self._photos.sizes())

    def start(self, method: str, request: _Request) -> None:
        out, as_json = self._running.out, self._running.as_json
        # Reading goes on past a bad file. An analysis without it would only seem complete.
        faults = self._unreadable()
        if faults and (method != "StartRead" or len(faults) == len(self._paths)):
            raise InvalidInputError("; ".join(faults.values()))
        for fault in faults.values():
            say(f"error: {fault}")
        self._prepare(out, OUTPUT_FILES[method])
        with connect(self._running.server, ["gaze"]) as session:
            session.check_detach(self._running.detach)
            call = getattr(session.client.gaze, method)
            # A misspelt option should not cost an upload of gigabytes.
            request.validate_only = True
            call(request)
            sound = [(_name(path), path) for path in self._paths if path not in faults]
            request.upload, request.validate_only = session.client.upload(sound), False
            request.request_id = self._running.request_id
            operation = call(request)
            if self._running.detach:
                session.announce(operation, as_json)
            else:
                with session.finished(operation) as done:
                    present_job(session, done, out, as_json, self._photos)
        if faults:
            raise SystemExit(2)

    def _unreadable(self) -> dict[Path, str]:
        faults = {}
        for path in self._paths:
            if not path.exists():
                faults[path] = f"there is no file {path}"
            elif not os.access(path, os.R_OK):
                faults[path] = f"cannot read {path}: permission denied"
        return faults

    def _prepare(self, out: Path | None, written: tuple[str, ...]) -> None:
        if out is None:
            return
        if self._running.detach:
            raise InvalidInputError("--detach writes nothing; give --out to `seewhy jobs wait`")
        targets = [out / name for name in written if (out / name).exists()]
        for path in self._paths:
            if path.exists() and any(path.samefile(target) for target in targets):
                raise InvalidInputError(f"the results would overwrite {path}; give another --out")
        prepare_folder(out)


def _exports(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = (file for file in path.rglob("*") if file.suffix.lower() in _EXPORTS)
    # Earlier results inside the folder would count the same fixations twice.
    sources = (f for f in inside if f.parent == path or not (f.parent / "run.json").exists())
    found = sorted(file for file in sources if not file.name.startswith((".", "~$")))
    if not found:
        raise InvalidInputError(f"{path} holds no file that ends in {', '.join(_EXPORTS)}")
    return found


def _name(path: Path) -> str:
    # Protos hold only valid text, which a file's name need not be.
    return os.fsencode(path).decode(errors="backslashreplace")
