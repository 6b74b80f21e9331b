"""`seewhy models`."""

from typing import Annotated

import typer

from seewhy.cli.options import Json, Server

app = typer.Typer(help="List and download models.", no_args_is_help=True)


@app.command("list")
def list_models(server: Server = None, as_json: Json = False) -> None:
    """List the published models, and those in SEEWHY_MODEL_DIR."""
    from seewhy.cli.output import print_json, print_table
    from seewhy.cli.session import connect
    from seewhy.v1.models_pb2 import ListModelsRequest

    with connect(server) as session:
        response = session.client.models.ListModels(ListModelsRequest())
    if as_json:
        print_json(response)
    else:
        rows = ((m.name, "yes" if m.present else "no", m.licence) for m in response.models)
        print_table(("model", "present", "licence"), rows)


@app.command()
def pull(
    names: Annotated[
        list[str] | None, typer.Argument(help="Names from `seewhy models list`. Default: yolov5s.")
    ] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Download models from their publishers, unless they are present."""
    from seewhy.cli.output import print_json, print_table
    from seewhy.cli.session import connect
    from seewhy.v1.models_pb2 import PullModelRequest

    with connect(server) as session:
        requests = (PullModelRequest(name=name) for name in names or ["yolov5s"])
        responses = list(map(session.client.models.PullModel, requests))
    if as_json:
        for response in responses:
            print_json(response)
    else:
        print_table(("model", "sha256"), [(r.model.name, r.sha256) for r in responses])
