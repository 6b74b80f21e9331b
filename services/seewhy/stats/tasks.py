"""Statistics are quick enough to need no jobs."""

from seewhy.jobs.kind import JobKind
from seewhy.settings import Settings


def kinds(settings: Settings) -> list[JobKind]:
    return []
