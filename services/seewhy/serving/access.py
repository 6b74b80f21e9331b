"""Who may call a server, and under what protection."""

import ssl
from collections.abc import Iterable
from dataclasses import dataclass

import grpc

from seewhy.addresses import is_loopback
from seewhy.errors import InvalidInputError, UnauthenticatedError
from seewhy.jobs.callers import LOCAL
from seewhy.serving.tokens import Tokens
from seewhy.settings import Settings

_Metadata = Iterable[tuple[str, str | bytes]]


@dataclass(frozen=True)
class Access:
    """With nothing given, everyone who can connect is the local caller."""

    tls: grpc.ServerCredentials | None = None
    tokens: Tokens | None = None
    by_certificate: bool = False

    def caller(self, context: grpc.ServicerContext) -> str:
        """The name beside the call's token, or without tokens, the name in its certificate."""
        if self.tokens:
            if not (token := _bearer(context.invocation_metadata())):
                raise UnauthenticatedError(
                    "this server needs a token; set SEEWHY_TOKEN, "
                    "or send `authorization: Bearer TOKEN`"
                )
            if caller := self.tokens.caller(token):
                return caller
            raise UnauthenticatedError("this server does not know that token; check SEEWHY_TOKEN")
        if self.by_certificate:
            # The alternative names where there are any, and else the common name.
            if names := list(context.peer_identities() or ()):
                return ",".join(sorted(name.decode(errors="backslashreplace") for name in names))
            raise UnauthenticatedError("the client's certificate names nobody; issue one that does")
        return LOCAL

    def accepts(self, metadata: _Metadata) -> bool:
        """Whether these headers hold a known token, or need none."""
        return not self.tokens or self.tokens.caller(_bearer(metadata)) is not None


def access_for(listen: str, settings: Settings) -> Access:
    """What the settings ask for. Beyond loopback, that must include credentials and TLS."""
    lacks = []
    if not settings.tokens_file and not settings.tls_client_ca:
        lacks.append("credentials (SEEWHY_TOKENS_FILE, or SEEWHY_TLS_CLIENT_CA for mutual TLS)")
    if not settings.tls_cert and not settings.tls_by_proxy:
        lacks.append(
            "TLS (SEEWHY_TLS_CERT and SEEWHY_TLS_KEY, "
            "or SEEWHY_TLS_BY_PROXY=true if a proxy or mesh provides it)"
        )
    if lacks and not is_loopback(listen):
        raise InvalidInputError(
            f"{listen} is beyond loopback, so the server needs {' and '.join(lacks)}"
        )
    tokens = Tokens(settings.tokens_file) if settings.tokens_file else None
    return Access(_tls(settings), tokens, by_certificate=bool(settings.tls_client_ca))


def _bearer(metadata: _Metadata) -> str:
    scheme, _, token = str(dict(metadata).get("authorization", "")).partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _tls(settings: Settings) -> grpc.ServerCredentials | None:
    cert, key, authority = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if not (cert or key or authority):
        return None
    if not (cert and key):
        raise InvalidInputError("TLS needs both SEEWHY_TLS_CERT and SEEWHY_TLS_KEY")
    # Given unusable files, gRPC says only that it cannot listen.
    trial = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        trial.load_cert_chain(cert, key, password="")
        if authority:
            trial.load_verify_locations(authority)
    except OSError as error:
        raise InvalidInputError(
            "SEEWHY_TLS_CERT, SEEWHY_TLS_KEY and any SEEWHY_TLS_CLIENT_CA must be readable PEM "
            f"files, the key unencrypted and the certificate's own ({error.strerror})"
        ) from None
    return grpc.ssl_server_credentials(
        [(key.read_bytes(), cert.read_bytes())],
        authority.read_bytes() if authority else None,
        require_client_auth=bool(authority),
    )
