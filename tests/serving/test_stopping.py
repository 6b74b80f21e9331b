"""A server that stops still delivers what it has answered."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

import grpc

from deploy.processes import wait_for
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1.detection_pb2_grpc import DetectionServiceStub


def relay(source, sink, pause):
    with suppress(OSError):
        while data := source.recv(16_384):
            sink.sendall(data)
            time.sleep(pause)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def over_a_slow_line(address):
    """A channel whose answers arrive at under 16 MB/s, and wait in the server's socket."""
    host, port = address.split(":")
    with socket.create_server((host, 0)) as entry, socket.socket() as far:
        far.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32_768)
        far.connect((host, int(port)))
        with grpc.insecure_channel(f"{host}:{entry.getsockname()[1]}") as channel:
            grpc.channel_ready_future(channel)
            with entry.accept()[0] as near:
                for way in ((near, far, 0), (far, near, 0.001)):
                    threading.Thread(target=relay, args=way, daemon=True).start()
                yield channel


def test_a_large_answer_arrives_whole_over_a_slow_line(serve):
    toy, request = serve(), pb.ExplainRequest(detection={"model": "x" * 3_000_000})
    with over_a_slow_line(toy.server.address) as channel:
        call = DetectionServiceStub(channel).Explain.future(request)
        wait_for(lambda: toy.entered, 10)
        threading.Timer(0.3, toy.gate.set).start()
        toy.server.stop(grace_seconds=20)
        assert call.result().detection == request.detection
