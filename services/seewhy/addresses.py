"""HOST:PORT, as options and settings give it."""

from ipaddress import ip_address

from seewhy.errors import InvalidInputError


def split_address(option: str, address: str) -> tuple[str, int]:
    """The host, which is loopback if it is left out, and the port."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InvalidInputError(f"{option} {address} is not HOST:PORT, such as 127.0.0.1:50051")
    return host or "127.0.0.1", int(port)


def is_loopback(address: str) -> bool:
    """Whether what is sent there stays on this machine. No name but localhost is trusted to."""
    host = address.rpartition(":")[0].strip("[]")
    try:
        return address.startswith("unix:") or host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
