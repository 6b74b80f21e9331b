"""Deletes what has expired, and moves on jobs whose messages or process were lost."""

import logging
import threading
import time
from contextlib import suppress

from seewhy.errors import NotFoundError, NotReadyError, SeewhyError, StorageError, UnavailableError
from seewhy.jobs.job import Job
from seewhy.jobs.runner import Runner
from seewhy.jobs.uploads import Upload
from seewhy.v1.jobs_pb2 import JobMetadata

_log = logging.getLogger(__name__)
_UNUSED_SECONDS = 3600
_SWEEPS_PER_CLEANING = 60


class Janitor:
    """With `resume` off it starts no work, as befits a command that will soon exit."""

    def __init__(self, runner: Runner, resume: bool) -> None:
        self._runner, self._store, self._resume = runner, runner.store, resume
        self._expiries: dict[str, float] = {}

    def start(self) -> None:
        threading.Thread(target=self._keep_sweeping, name="janitor", daemon=True).start()

    def sweep(self) -> None:
        job_ids = self._store.names("jobs")
        self._expiries = {id_: self._expiries[id_] for id_ in job_ids if id_ in self._expiries}
        for job_id in job_ids:
            if self._expiries.get(job_id, 0) <= time.time():
                with suppress(NotFoundError, NotReadyError):
                    self._look_after(Job.load(self._store, job_id))

    def clean(self) -> None:
        """Remove what a client or a process left half done."""
        self._expiries.clear()
        for job_id in self._store.names("jobs"):
            folder = f"jobs/{job_id}"
            if not self._store.has(f"{folder}/job.json"):
                if self._idle_seconds(folder) > _UNUSED_SECONDS:
                    self._store.remove(folder)
            elif not self._store.has(f"{folder}/end.pb"):
                with suppress(NotFoundError, NotReadyError):
                    self._end_if_abandoned(Job.load(self._store, job_id))
        for upload_id in self._store.names("uploads"):
            upload = Upload(self._store, f"uploads/{upload_id}")
            owner = upload.owner()
            in_use = owner and self._store.has(f"jobs/{owner}/job.json")
            if not in_use and self._idle_seconds(upload.name) > _UNUSED_SECONDS:
                upload.delete()

    def _look_after(self, job: Job) -> None:
        if ending := job.ending():
            metadata = JobMetadata.FromString(ending.metadata.value)
            self._expiries[job.id] = metadata.expire_time.ToMilliseconds() / 1000
            if self._expiries[job.id] <= time.time():
                job.delete()
            elif job.store.has(job.key("request.pb")):
                job.tidy()
        elif self._resume:
            try:
                self._runner.resume(job)
            except (StorageError, UnavailableError) as error:
                _log.warning("job put off", extra={"job": job.name, "cause": str(error)})

    def _end_if_abandoned(self, job: Job) -> None:
        if self._idle_seconds(job.key()) > max(job.record.keep_seconds, _UNUSED_SECONDS):
            self._runner.fail(job, SeewhyError("nothing ran this job before it expired"))

    def _idle_seconds(self, folder: str) -> float:
        return time.time() - (self._store.last_write(folder) or time.time())

    def _keep_sweeping(self) -> None:
        sweeps, pause = 0, self._runner.settings.redelivery_seconds / 6
        while not self._runner.stopping.is_set():
            try:
                self.sweep()
                if sweeps % _SWEEPS_PER_CLEANING == 0:
                    self.clean()
            except SeewhyError as error:
                _log.info("sweep put off", extra={"cause": str(error)})
            except Exception:
                _log.exception("unexpected error")
            sweeps += 1
            self._runner.stopping.wait(pause)
