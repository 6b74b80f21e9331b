"""The web server of `study run`.

A browser learns only the trial in hand: its task, its words and its pictures. Even a picture of a
later trial would give answers away, since a counterfactual trial marks a hit.
"""

from collections.abc import Callable
from typing import Annotated, Any

import flask
from flask import abort, request
from pydantic import Field, ValidationError

from seewhy.errors import InvalidInputError, StorageError
from seewhy.study.collection import Collection, Session, TakenError
from seewhy.study.design import CLICKED, MAPS, Assignment, Task, Trial, schedule
from seewhy.study.folder import Stored, Study
from seewhy.study.responses import Response
from seewhy.study.words import read_words

MOST_BYTES = 1 << 17
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_GENERAL = "title", "ask_id", "id_taken", "id_unusable", "begin", "continue", "next", "cross"
_Positive = Annotated[float, Field(gt=0)]


class _Enrolment(Stored):
    participant: str


class _Answer(Stored):
    clicks: list[tuple[float, float]] = Field(default=[], max_length=2000)
    changed: bool | None = None
    switches: list[float] = Field(default=[], max_length=5000)
    onset: float
    offset: float
    place: tuple[float, float, _Positive, _Positive]


def make_app(collection: Collection, tell: Callable[[str, Session], None]) -> flask.Flask:
    """`tell` hears what becomes of each session, for the experimenter's terminal."""
    study, root = collection.study, f"/{collection.key}"
    words = read_words(study)
    _check_pictures(study)
    app = flask.Flask(__name__, static_folder="web", static_url_path=root)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES

    def own_session() -> Session:
        token = request.authorization.token if request.authorization else None
        return collection.sessions.get(token or "") or abort(401)

    def in_hand(session: Session, number: int) -> Trial | None:
        done = len(session.responses)
        return session.trials[done] if number == done + 1 <= len(session.trials) else None

    @app.get(f"{root}/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.get(f"{root}/words")
    def general_words() -> dict[str, str]:
        return {name: words[name] for name in (*_GENERAL, "offline", "thanks")}

    @app.post(f"{root}/sessions")
    def enrol() -> dict[str, str]:
        session = collection.enrol(_Enrolment.model_validate(request.json).participant)
        tell("began", session)
        return {"token": session.token}

    @app.get(f"{root}/trial")
    def trial() -> dict[str, Any]:
        return _described(collection, own_session(), words)

    @app.get(f"{root}/trials/<int:number>/pictures/<int:view>")
    def picture(number: int, view: int) -> flask.Response:
        session = own_session()
        trial = in_hand(session, number) or abort(404)
        if view >= len(views := trial.views(session.assignment.condition)):
            abort(404)
        content = study.picture(trial.image, views[view]).read_bytes()
        return flask.Response(content, mimetype="image/jpeg")

    @app.put(f"{root}/trials/<int:number>")
    def answer(number: int) -> dict[str, Any]:
        session, given = own_session(), _Answer.model_validate(request.json)
        # A retry, or a second tab, finds the trial saved, and just learns which comes next.
        trial = in_hand(session, number)
        saved = trial and collection.record(session, number, _response(session, trial, given))
        if saved and not session.current:
            tell("finished", session)
        return _described(collection, session, words)

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(StorageError)
    def unsaved(error: StorageError) -> tuple[str, int]:
        app.logger.error("%s", error)
        return "", 507

    app.register_error_handler(TakenError, lambda _: ("", 409))
    for fault in InvalidInputError, ValidationError:
        app.register_error_handler(fault, lambda _: ("", 400))
    return app


def _check_pictures(study: Study) -> None:
    for trial in schedule(study, Assignment(1, MAPS, "AB")):
        for view in trial.views(MAPS):
            if not (path := study.picture(trial.image, view)).is_file():
                raise InvalidInputError(f"{path} is missing; restore it, or build the study again")


def _response(session: Session, trial: Trial, given: _Answer) -> Response:
    if (trial.task is Task.COUNTERFACTUAL) == (given.changed is None):
        abort(400)
    return Response(
        session.participant,
        session.assignment.condition,
        trial,
        tuple(given.clicks) if trial.task in CLICKED else (),
        given.changed,
        given.onset,
        given.offset,
        given.place,
        tuple(given.switches),
    )


def _described(collection: Collection, session: Session, words: dict[str, str]) -> dict[str, Any]:
    if (done := len(session.responses)) == len(session.trials):
        return {"finished": True}
    trial, condition = session.trials[done], session.assignment.condition
    block = [t for t in session.trials if (t.task, t.time) == (trial.task, trial.time)]
    stimulus, views = collection.study.stimuli[trial.image], trial.views(condition)
    instructions = words[f"{trial.task}_instructions"].split("\n")
    if trial.task is Task.TRAINING and condition == MAPS:
        instructions += words["map_instructions"].split("\n")
    is_question = trial.task is Task.COUNTERFACTUAL
    return {
        "finished": False,
        "number": done + 1,
        "position": block.index(trial) + 1,
        "length": len(block),
        "task": trial.task,
        "width": stimulus.width,
        "height": stimulus.height,
        "instructions": instructions,
        "prompt": words[f"{trial.task}_prompt"],
        "clickable": trial.task in CLICKED,
        "views": [words[f"show_{view}"] if len(views) > 1 else "" for view in views],
        "answers": [words["unchanged"], words["changed"]] if is_question else [],
    }
