"""`seewhy study run`: the web server, and what the experimenter sees."""

import json
import logging
import signal
import socket
from pathlib import Path

from waitress.server import create_server

from seewhy.addresses import split_address
from seewhy.cli.output import say
from seewhy.errors import InvalidInputError
from seewhy.study.collection import Session, collecting
from seewhy.study.folder import Study
from seewhy.study.server import MOST_BYTES, make_app


def run_server(folder: Path, out: Path, listen: str, as_json: bool) -> None:
    study, (host, port) = Study.open(folder), split_address("--listen", listen)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except OSError as error:
        raise InvalidInputError(
            f"cannot listen on {listen}: {error.strerror}; give --listen another address"
        ) from None
    name = socket.gethostname() if host in ("0.0.0.0", "[::]") else host
    with listener, collecting(study, out) as collection:
        address = f"http://{name}:{listener.getsockname()[1]}/{collection.key}/"

        def tell(event: str, session: Session) -> None:
            # The condition is not shown, so that the experimenter can stay blind to it.
            facts = {"event": event, "participant": session.participant}
            link = f"{address}#{session.token}" if session.current else None
            if as_json:
                print(json.dumps(facts | {"resume": link}), flush=True)
            else:
                say(f"{session.participant} {event}" + (f"; to resume: {link}" if link else ""))

        app = make_app(collection, tell)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(app, sockets=[listener], max_request_body_size=MOST_BYTES)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(
            json.dumps({"event": "ready", "address": address}) if as_json else address, flush=True
        )
        say(f"Open that address for each participant. Saving in {out}; Ctrl-C stops.")
        for session in collection.sessions.values():
            if session.current:
                tell("paused", session)
        server.run()
