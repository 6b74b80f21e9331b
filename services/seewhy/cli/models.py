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
    name: Annotated[str, typer.Argument(help="A name from `seewhy models list`.")] = "yolov5s",
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Download a model from its publisher, unless it is present."""
    from seewhy.cli.output import print_json, print_table
    from seewhy.cli.session import connect
    from seewhy.v1.models_pb2 import PullModelRequest

    with connect(server) as session:
        response = session.client.models.PullModel(PullModelRequest(name=name))
    if as_json:
        print_json(response)
    else:
        print_table(("model", "sha256"), [(response.model.name, response.sha256)])
