"""The gRPC face of the weight store."""

import grpc

from seewhy.inference import weights
from seewhy.serving.server import Service
from seewhy.settings import Settings
from seewhy.v1 import models_pb2 as pb
from seewhy.v1 import models_pb2_grpc


def model_service(settings: Settings) -> Service:
    add = models_pb2_grpc.add_ModelServiceServicer_to_server
    return Service("seewhy.v1.ModelService", add, Models(settings), light=True)


class Models(models_pb2_grpc.ModelServiceServicer):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def ListModels(
        self, request: pb.ListModelsRequest, context: grpc.ServicerContext
    ) -> pb.ListModelsResponse:
        names = {*weights.CATALOGUE, *weights.own_models(self._settings)}
        return pb.ListModelsResponse(models=map(self._model, sorted(names)))

    def PullModel(
        self, request: pb.PullModelRequest, context: grpc.ServicerContext
    ) -> pb.PullModelResponse:
        sha256 = weights.checksum(weights.locate(request.name, self._settings))
        return pb.PullModelResponse(model=self._model(request.name), sha256=sha256)

    def _model(self, name: str) -> pb.Model:
        model = pb.Model(name=name, present=bool(weights.find_present(name, self._settings)))
        if published := weights.CATALOGUE.get(name):
            model.source, model.licence = published.source, published.licence
        return model
