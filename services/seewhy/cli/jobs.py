"""`seewhy jobs`."""

from importlib import import_module
from typing import Annotated

import typer

from seewhy.cli.options import Json, Out, Server

app = typer.Typer(help="List, wait on, cancel and delete long jobs.", no_args_is_help=True)

# For each service, the module whose `present_job(session, operation, out, as_json)` shows results.
_PRESENTERS = {
    "detection": "seewhy.cli.detect_output",
    "face": "seewhy.cli.face_output",
    "gaze": "seewhy.cli.gaze_output",
}

Name = Annotated[str, typer.Argument(help="The job, as operations/ID or ID.", show_default=False)]


@app.command("list")
def list_jobs(server: Server = None, as_json: Json = False) -> None:
    """List jobs, newest first."""
    from google.longrunning.operations_proto_pb2 import ListOperationsResponse

    from seewhy.cli.output import print_json, print_table
    from seewhy.cli.session import connect
    from seewhy.client import unpack
    from seewhy.v1.jobs_pb2 import JobMetadata

    with connect(server) as session:
        operations = list(session.client.list_jobs())
    if as_json:
        print_json(ListOperationsResponse(operations=operations))
        return
    rows = []
    for operation in operations:
        job = unpack(operation.metadata, JobMetadata)
        state = JobMetadata.State.Name(job.state).removeprefix("STATE_").lower()
        created = f"{job.create_time.ToDatetime():%Y-%m-%d %H:%M}"
        error = operation.error.message if state == "failed" else None
        rows.append((operation.name, job.kind, state, f"{job.progress:.0%}", created, error))
    print_table(("job", "kind", "state", "done", "started (UTC)", "error"), rows)


@app.command()
def wait(name: Name, out: Out = None, server: Server = None, as_json: Json = False) -> None:
    """Wait for a job, and show its results as the command that started it would."""
    from seewhy.cli.session import connect
    from seewhy.client import unpack
    from seewhy.files.output import prepare_folder
    from seewhy.v1.jobs_pb2 import JobMetadata

    if out:
        prepare_folder(out)
    with connect(server) as session:
        operation = session.wait(_full(name))
        service = unpack(operation.metadata, JobMetadata).kind.partition(".")[0]
        import_module(_PRESENTERS[service]).present_job(session, operation, out, as_json)


@app.command()
def cancel(name: Name, server: Server = None, as_json: Json = False) -> None:
    """Stop a job, and delete its inputs. A job that has ended stays as it is."""
    from google.longrunning.operations_proto_pb2 import GetOperationRequest

    from seewhy.cli.output import print_json
    from seewhy.cli.session import connect

    with connect(server) as session:
        session.client.cancel(_full(name))
        operation = session.client.operations.GetOperation(GetOperationRequest(name=_full(name)))
    if as_json:
        print_json(operation)
    else:
        print(f"{operation.name}: {operation.error.message or 'the job had already succeeded'}")


@app.command()
def delete(name: Name, server: Server = None, as_json: Json = False) -> None:
    """Stop a job, and delete its inputs, results and record."""
    from seewhy.cli.session import connect

    with connect(server) as session:
        session.client.delete(_full(name))
    print("{}" if as_json else f"{_full(name)}: deleted")


def _full(name: str) -> str:
    return f"operations/{name.removeprefix('operations/')}"
