"""What participants read. A study keeps its own copy, which a lab may reword or translate."""

from seewhy.errors import InvalidInputError
from seewhy.study.folder import Study, read_json

FILE = "words.json"

_DEFAULTS = {
    "title": "Predicting a detector",
    "ask_id": "Please enter the participant ID that you were given.",
    "id_taken": "This ID has been used. Please call the experimenter.",
    "id_unusable": "An ID needs 1 to 64 ordinary characters.",
    "begin": "Begin",
    "continue": "Continue",
    "next": "Next",
    "cross": "Click the cross.",
    "offline": "The study's computer does not answer. Please call the experimenter.",
    "thanks": "That was the last picture. Thank you! Please call the experimenter.",
    "detection_instructions": (
        "You will see a series of pictures. In each, click every {target} that you can find.\n"
        "Click a mark again to take it away. When you have found them all, press Next."
    ),
    "detection_prompt": "Click every {target}.",
    "forward_instructions": (
        "A computer program, the detector, also looks for every {target}. It finds some, misses "
        "others, and sometimes reports one where there is none.\n"
        "Every real {target} has a yellow box. Click those that you think the detector will find, "
        "and leave those that it will miss. Also click anything else that you think it will "
        "mistake for one.\n"
        "Click a mark again to take it away. When you are done, press Next."
    ),
    "forward_prompt": "Click everything that the detector will report.",
    "counterfactual_instructions": (
        "The detector found the {target} in the yellow box. In a second picture, a small part of "
        "it is covered with noise.\n"
        "Switch between the two pictures as often as you like, with the button or the space bar. "
        "Then say whether the detector will still find it in the covered picture."
    ),
    "counterfactual_prompt": "Will the detector still find this {target} when it is covered?",
    "show_variant": "Show covered",
    "show_original": "Show original",
    "unchanged": "Still finds it",
    "changed": "No longer finds it",
    "training_instructions": (
        "Now you will see what the detector really did. Study each picture, to learn when it "
        "succeeds and when it fails.\n"
        "Green: it found the {target}. Blue: it missed the {target}. "
        "Red: it reported one where there is none."
    ),
    "map_instructions": (
        "With the button or the space bar, you can switch to a map of what the detector relied on. "
        "The brighter a place, the more it mattered."
    ),
    "training_prompt": "Green: found. Blue: missed. Red: wrongly reported.",
    "show_map": "Show map",
    "show_output": "Hide map",
}


def default_words(target: str) -> dict[str, str]:
    return {name: text.format(target=target) for name, text in _DEFAULTS.items()}


def read_words(study: Study) -> dict[str, str]:
    """The study's words, with the default for any that it lacks."""
    path, words = study.folder / FILE, default_words(study.record.layout.targets)
    own = read_json(path, "correct it, or delete it for the defaults") if path.exists() else {}
    for name, text in own.items():
        if name not in words or not isinstance(text, str):
            raise InvalidInputError(f"{path}: {name!r} must be text, named as `study build` does")
    return words | own
