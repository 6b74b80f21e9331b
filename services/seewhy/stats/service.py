"""The statistics service."""

from seewhy.jobs.manager import Jobs
from seewhy.serving.server import Service
from seewhy.settings import Settings
from seewhy.v1 import stats_pb2_grpc


def build(settings: Settings, jobs: Jobs) -> Service:
    return Service(
        "seewhy.v1.StatsService",
        stats_pb2_grpc.add_StatsServiceServicer_to_server,
        stats_pb2_grpc.StatsServiceServicer(),
    )
