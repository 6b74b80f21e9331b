"""Puts the services together. Each is imported only when it is wanted.

A service `NAME` has `seewhy.NAME.service.build(settings, jobs)`, which returns its `Service`,
and `seewhy.NAME.tasks.kinds(settings)`, which returns its `JobKind`s.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from tempfile import TemporaryDirectory

from seewhy.client import Client
from seewhy.errors import InvalidInputError, NotReadyError
from seewhy.jobs.janitor import Janitor
from seewhy.jobs.kind import JobKind
from seewhy.jobs.local_runner import LocalRunner
from seewhy.jobs.manager import Jobs
from seewhy.jobs.runner import Runner
from seewhy.monitoring.health import Health
from seewhy.serving.access import Access
from seewhy.serving.models import model_service
from seewhy.serving.operations import job_services
from seewhy.serving.server import Server
from seewhy.settings import Settings, load_settings

SERVICES = ("detection", "face", "gaze", "stats")
_TRITON_MODELS = {"detection": "detector", "face": "face_embedder"}


def check_services(names: Sequence[str]) -> None:
    for name in names:
        if name not in SERVICES:
            raise InvalidInputError(f"there is no service {name!r}; use {', '.join(SERVICES)}")


def find_kind(settings: Settings, name: str) -> JobKind:
    service = name.partition(".")[0]
    kinds = import_module(f"seewhy.{service}.tasks").kinds(settings) if service in SERVICES else []
    for kind in kinds:
        if isinstance(kind, JobKind) and kind.name == name:
            return kind
    raise NotReadyError(f"this version of seewhy cannot run {name} jobs; upgrade it")


def make_runner(settings: Settings) -> Runner:
    if not settings.redis_url:
        return LocalRunner(settings, partial(find_kind, settings))
    from seewhy.jobs.celery_runner import CeleryRunner

    return CeleryRunner(settings.redis_url, settings, partial(find_kind, settings))


def start_server(
    names: Sequence[str], listen: str, runner: Runner, access: Access | None
) -> Server:
    """Serve the named services, and with them jobs and models. Embedded, there is no `access`."""
    check_services(names)
    settings = runner.settings
    jobs = Jobs(runner, settings.max_queued_shards if access else None)
    services = [
        replace(
            import_module(f"seewhy.{name}.service").build(settings, jobs),
            needs=("redis", f"triton/{_TRITON_MODELS.get(name)}"),
        )
        for name in names
    ]
    services += [replace(service, needs=("redis",)) for service in job_services(jobs)]
    health = Health(_dependency_checks(names, runner) if access else {})
    services.append(model_service(settings))
    elsewhere = [f"seewhy.v1.{name.title()}Service" for name in SERVICES if settings.reflect_all]
    return Server(services, listen, settings, health, access, elsewhere)


def _dependency_checks(names: Sequence[str], runner: Runner) -> dict[str, Callable[[], object]]:
    settings = runner.settings
    checks: dict[str, Callable[[], object]] = {}
    if settings.redis_url:
        checks["redis"] = partial(runner.depth, names[0])
    models = [_TRITON_MODELS[name] for name in names if name in _TRITON_MODELS]
    if settings.triton_url and models:
        from seewhy.serving.triton import triton_check

        checks |= {f"triton/{m}": triton_check(settings.triton_url, m) for m in models}
    return checks


@contextmanager
def embedded(
    services: Sequence[str] = SERVICES, settings: Settings | None = None
) -> Iterator[Client]:
    """Run services in this process, on a socket that only this user can reach.

    >>> with embedded() as client:
    ...     response = client.detection.Explain(request)
    """
    settings = settings or load_settings()
    with TemporaryDirectory(prefix="seewhy-") as folder, closing(make_runner(settings)) as runner:
        server = start_server(services, f"unix:{folder}/socket", runner, access=None)
        Janitor(runner, resume=False).start()
        try:
            with Client(server.address, settings) as client:
                yield client
        finally:
            server.stop(grace_seconds=0)
