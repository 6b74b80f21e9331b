"""A full server refuses at once, finishes what it took, and recovers."""

import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client import REGISTRY

from deploy.processes import wait_for
from seewhy import errors
from seewhy.serving.admission import Admission
from seewhy.v1 import detection_pb2 as pb
from seewhy.v1 import gaze_pb2
from seewhy.v1.detection_pb2_grpc import DetectionServiceStub

AT_ONCE, IN_HAND = 4, 6


def in_hand():
    return REGISTRY.get_sample_value("seewhy_calls_in_hand")


def fill(toy):
    """Calls that are numbered by their size option, and have arrived in that order."""
    stub, calls = DetectionServiceStub(toy.client().channel), []
    wait_for(lambda: in_hand() == 0, 10)
    for number in range(IN_HAND):
        calls.append(stub.Explain.future(pb.ExplainRequest(detection={"size": number})))
        wait_for(lambda: in_hand() == len(calls), 10)
    wait_for(lambda: len(toy.entered) == AT_ONCE, 10)
    return calls


def test_calls_that_hold_pythons_lock_go_one_at_a_time_in_a_long_line():
    admission = Admission(AT_ONCE, IN_HAND, holds_lock=True)
    turns = [admission._join() for _ in range(IN_HAND)]
    assert [turn.decided.is_set() for turn in turns] == [True] * 3 + [False] * 3


def test_at_four_times_capacity_the_excess_is_refused_and_the_rest_finish(serve):
    toy = serve(max_calls=IN_HAND)
    taken, client = fill(toy), toy.client()
    explain = DetectionServiceStub(client.channel).Explain
    excess = [explain.future(pb.ExplainRequest(), timeout=10) for _ in range(3 * IN_HAND)]
    assert {call.code() for call in excess} == {grpc.StatusCode.RESOURCE_EXHAUSTED}
    with pytest.raises(errors.OverloadedError, match="SEEWHY_MAX_CALLS"):
        client.detection.Detect(pb.DetectRequest())

    # Other services, jobs and health checks still get through.
    client.gaze.Score(gaze_pb2.ScoreRequest())
    assert list(client.list_jobs()) == []
    health_pb2_grpc.HealthStub(client.channel).Check(health_pb2.HealthCheckRequest())

    assert len(toy.entered) == AT_ONCE
    toy.gate.set()
    assert [call.result().detection.size for call in taken] == list(range(IN_HAND))
    client.detection.Detect(pb.DetectRequest())


def test_callers_that_vanish_make_room_and_those_that_wait_keep_their_order(serve, caplog):
    caplog.set_level(logging.INFO, "seewhy")
    toy = serve(max_calls=IN_HAND)
    calls = fill(toy)
    calls[0].cancel()
    wait_for(lambda: len(toy.entered) > AT_ONCE, 10)
    calls[5].cancel()
    wait_for(lambda: len(caplog.records) == 2, 10)
    assert [record.code for record in caplog.records] == ["CANCELLED"] * 2
    assert (toy.entered[AT_ONCE:], in_hand()) == ([4], AT_ONCE)
    toy.gate.set()
    toy.client().detection.Detect(pb.DetectRequest())


def test_a_client_that_is_killed_has_its_call_cancelled(serve, caplog):
    caplog.set_level(logging.INFO, "seewhy")
    toy = serve()
    call = "insecure_channel(argv[1]).unary_unary('/seewhy.v1.DetectionService/Explain')(b'')"
    program = f"from grpc import insecure_channel; from sys import argv; {call}"
    command = [sys.executable, "-c", program, toy.server.address]
    with subprocess.Popen(command, env={}) as caller:
        try:
            wait_for(lambda: toy.entered, 30)
        finally:
            caller.kill()
    wait_for(lambda: caplog.records, 10)
    assert (caplog.records[0].code, in_hand()) == ("CANCELLED", 0)
    assert toy.client().detection.Detect(pb.DetectRequest(images=[{}])).summary.image_count == 1


def test_callers_on_a_slow_line_hold_up_nobody(serve):
    client, arrived = serve().client(), threading.Event()

    def late():
        arrived.wait()
        yield pb.DetectRequest(images=[{}]).SerializeToString()

    detect = client.channel.stream_unary("/seewhy.v1.DetectionService/Detect")
    slow = [detect.future(late()) for _ in range(AT_ONCE)]
    wait_for(lambda: in_hand() == AT_ONCE, 10)
    client.detection.Detect(pb.DetectRequest(), timeout=10)
    arrived.set()
    assert all(pb.DetectResponse.FromString(call.result()).summary.image_count for call in slow)


def test_the_python_client_waits_for_a_turn_but_not_past_its_timeout(serve):
    toy = serve(max_calls=IN_HAND)
    taken, detect = fill(toy), toy.client(busy_seconds=60).detection.Detect
    with pytest.raises((errors.OverloadedError, errors.DeadlineError)):
        detect(pb.DetectRequest(), timeout=0.3)
    with ThreadPoolExecutor() as pool:
        patient = pool.submit(detect, pb.DetectRequest(images=[{}]))
        threading.Timer(0.2, toy.gate.set).start()
        assert patient.result().summary.image_count == 1
    assert all(call.result() for call in taken)


def test_a_message_past_the_limit_is_refused_and_the_next_call_succeeds(serve):
    client = serve(max_message_bytes=1 << 20).client()
    with pytest.raises(errors.LimitError, match="SEEWHY_MAX_MESSAGE_BYTES"):
        client.detection.Detect(pb.DetectRequest(images=[{"data": bytes(2 << 20)}]))
    assert client.detection.Detect(pb.DetectRequest(images=[{}])).summary.image_count == 1


def test_a_full_queue_refuses_jobs_and_keeps_their_uploads(serve):
    client = serve(max_queued_shards=5).client()
    endless = pb.StartExplainRequest(detection={"size": 20, "max_objects": 600})
    first = client.detection.StartExplain(endless).name
    request = pb.StartExplainRequest(upload=client.upload([("a", b"a")]))
    with pytest.raises(errors.OverloadedError, match="SEEWHY_MAX_QUEUED_SHARDS"):
        client.detection.StartExplain(request)
    client.cancel(first)

    def is_accepted():
        try:
            return client.wait(client.detection.StartExplain(request).name)
        except errors.OverloadedError:
            return None

    wait_for(is_accepted, 20)
