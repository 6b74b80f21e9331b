"""Tokens, TLS, and whose job is whose."""

import logging

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from hypothesis import given
from hypothesis import strategies as st

from deploy.processes import wait_for
from seewhy import errors
from seewhy.addresses import is_loopback
from seewhy.channels import uses_tls
from seewhy.serving.access import access_for
from seewhy.serving.tokens import Tokens
from seewhy.settings import Settings
from seewhy.v1 import detection_pb2 as pb

ALICE, BOB = "alice-0123456789abcdef", "bob-0123456789abcdef"


@pytest.fixture
def tokens(tmp_path):
    (path := tmp_path / "tokens").write_text(f"# Callers\nalice {ALICE}\n\nbob {BOB}\n")
    return path


@pytest.fixture(scope="module")
def secrets(make_secrets):
    return make_secrets()


def tls(secrets):
    return {"tls_cert": secrets / "tls/tls.crt", "tls_key": secrets / "tls/tls.key"}


def certificate(secrets):
    folder = secrets / "client"
    return {"client_cert": folder / "client.crt", "client_key": folder / "client.key"}


def answers(client):
    return client.detection.Detect(pb.DetectRequest(images=[{}])).summary.image_count == 1


@pytest.mark.parametrize("header", [None, "", "Bearer", f"Bearer {ALICE}x", f"Basic {ALICE}"])
def test_a_missing_or_wrong_token_is_unauthenticated(serve, tokens, header, caplog):
    caplog.set_level(logging.INFO, "seewhy")
    toy = serve(tokens_file=tokens)
    metadata = [] if header is None else [("authorization", header)]
    with pytest.raises(errors.UnauthenticatedError, match="SEEWHY_TOKEN"):
        toy.client().detection.Detect(pb.DetectRequest(), metadata=metadata)
    assert answers(toy.client(token=ALICE))
    assert [getattr(record, "caller", None) for record in caplog.records] == [None, "alice"]
    assert ALICE not in str([vars(record) for record in caplog.records])


def test_reflection_and_health_need_a_token_too(serve, tokens):
    channel = serve(tokens_file=tokens).client().channel
    check, request = health_pb2_grpc.HealthStub(channel).Check, health_pb2.HealthCheckRequest()
    for call in (ProtoReflectionDescriptorDatabase(channel).get_services, lambda: check(request)):
        with pytest.raises(grpc.RpcError) as raised:
            call()
        assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED
    answer = check(request, metadata=[("authorization", f"bearer {BOB}")])
    assert answer.status == answer.SERVING


def test_a_caller_sees_only_its_own_jobs_uploads_and_request_ids(serve, tokens):
    toy = serve(tokens_file=tokens)
    alice, bob = toy.client(token=ALICE), toy.client(token=BOB)
    upload = alice.upload([("face.jpg", b"private")])
    with pytest.raises(errors.NotFoundError, match="no upload"):
        bob.detection.StartExplain(pb.StartExplainRequest(upload=upload))
    hers = alice.detection.StartExplain(pb.StartExplainRequest(upload=upload, request_id="r")).name
    his = bob.detection.StartExplain(pb.StartExplainRequest(request_id="r")).name
    alice.wait(hers)

    unknown = "operations/" + "0" * 32
    for call in (bob.wait, bob.cancel, bob.delete, lambda name: next(bob.results(name, pb.Image))):
        said = []
        for name in (hers, unknown):
            with pytest.raises(errors.NotFoundError) as raised:
                call(name)
            said.append(str(raised.value).replace(name, ""))
        assert said[0] == said[1]
    assert [job.name for job in bob.list_jobs()] == [his]
    assert [job.name for job in alice.list_jobs()] == [hers]
    assert alice.wait(hers).HasField("response")


def test_tokens_change_without_a_restart(tokens):
    known, new = Tokens(tokens), "n" * 32
    tokens.write_text(f"alice {new}\ncarol short\nbob {BOB}\n")
    wait_for(lambda: known.caller(new) == "alice", 5)
    assert [known.caller(token) for token in (ALICE, "short", BOB)] == [None, None, "bob"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_tokens_file_as_editors_save_it(tokens, encoding):
    tokens.write_bytes(f" zoë\t{ALICE} \r\n\r\nbob  {BOB}".encode(encoding))
    assert [Tokens(tokens).caller(token) for token in (ALICE, BOB)] == ["zoë", "bob"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nobody\n", "no token"),
        (ALICE, "line 1 is not a name"),
        ("alice secret", "16 or more"),
        (f"alice {ALICE}\nbob {ALICE}", "line 2 has another caller's"),
    ],
)
def test_a_faulty_tokens_file_stops_the_start_and_is_not_quoted(tokens, text, cause):
    tokens.write_text(text)
    with pytest.raises(errors.InvalidInputError, match=cause) as raised:
        Tokens(tokens)
    assert ALICE not in str(raised.value)


def test_beyond_loopback_a_server_needs_credentials_and_tls(tokens, secrets):
    mutual = {"tls_client_ca": secrets / "tls/ca.crt"}
    for settings, lack in (
        ({}, "credentials .* and TLS"),
        ({"tls_by_proxy": True}, "credentials"),
        (tls(secrets), "credentials"),
        ({"tokens_file": tokens}, "needs TLS"),
        (mutual | {"tls_by_proxy": True}, "SEEWHY_TLS_CERT"),
    ):
        with pytest.raises(errors.InvalidInputError, match=lack):
            access_for("0.0.0.0:1", Settings(**settings))
    assert access_for("0.0.0.0:1", Settings(tokens_file=tokens, tls_by_proxy=True)).tokens
    assert access_for("0.0.0.0:1", Settings(tokens_file=tokens, **tls(secrets))).tls
    assert access_for("0.0.0.0:1", Settings(**mutual, **tls(secrets))).by_certificate


@given(st.ip_addresses())
def test_only_loopback_counts_as_loopback(address):
    host = f"[{address}]" if address.version == 6 else address
    assert is_loopback(f"{host}:1") == address.is_loopback
    assert not is_loopback(f"{address}.example:1")


def test_a_token_leaves_the_machine_only_under_tls():
    assert uses_tls("seewhy.example:443", Settings(token=ALICE))
    assert not uses_tls("seewhy.example:443", Settings(token=ALICE, tls=False))
    assert not uses_tls("localhost:50051", Settings(token=ALICE))


def test_tls(serve, tokens, secrets, make_secrets):
    toy = serve(tokens_file=tokens, **tls(secrets))
    for trust in ({}, {"server_ca": make_secrets() / "client/ca.crt"}):
        with pytest.raises(errors.UnavailableError, match="SEEWHY_SERVER_CA"):
            answers(toy.client(token=ALICE, **trust))
    assert answers(toy.client(token=ALICE, server_ca=secrets / "client/ca.crt"))


def test_under_mutual_tls_the_certificate_names_the_caller(serve, secrets, make_secrets):
    toy = serve(tls_client_ca=secrets / "tls/ca.crt", **tls(secrets))
    trust = {"server_ca": secrets / "client/ca.crt"}
    for stranger in ({}, certificate(make_secrets())):
        with pytest.raises(errors.UnavailableError, match="SEEWHY_CLIENT_CERT"):
            answers(toy.client(**trust, **stranger))
    job = toy.client(**trust, **certificate(secrets)).detection.StartExplain(
        pb.StartExplainRequest()
    )
    record = toy.jobs.store.read(f"jobs/{job.name.partition('/')[2]}/job.json")
    assert b'"caller": "admin"' in record


def test_a_key_that_is_not_the_certificates_is_named(secrets):
    settings = Settings(**tls(secrets) | {"tls_key": secrets / "client/client.key"})
    with pytest.raises(errors.InvalidInputError, match="certificate's own"):
        access_for("127.0.0.1:0", settings)
