"""Maps class names, as users and data sets spell them, to a model's."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from seewhy.errors import InvalidInputError

_SYNONYMS = (
    ("person", "pedestrian"),
    ("bicycle", "bike"),
    ("motorcycle", "motorbike", "motor"),
    ("airplane", "aeroplane"),
    ("couch", "sofa"),
    ("tv", "tvmonitor"),
)


def plain(name: str) -> str:
    """A name without its letter case, spaces, hyphens and underscores."""
    return re.sub(r"[\s_-]|\.$", "", unicodedata.normalize("NFKC", name).casefold())


class Classes:
    """A model's classes. Each is known by its plain name, or by that of its pool."""

    def __init__(self, names: Sequence[str], pools: Sequence[Sequence[str]] = ()) -> None:
        self._names = names
        self._own = {plain(name): plain(name) for name in names}
        for synonyms in _SYNONYMS:
            if own := next((name for name in synonyms if name in self._own), None):
                self._own = dict.fromkeys(synonyms, own) | self._own
        self._spellings = {plain(name): name for name in names}
        self._pooled: dict[str, str] = {}
        for pool in pools:
            self._add_pool(pool)

    def ids(self, wanted: Sequence[str]) -> list[int]:
        own = {self._own.get(plain(name)) or self._refuse(name) for name in wanted}
        return [index for index, name in enumerate(self._names) if plain(name) in own]

    def pooled_ids(self) -> tuple[tuple[int, ...], ...]:
        groups = [*map(self.group, self._names)]
        pools = dict.fromkeys(self._pooled.values())
        return tuple(tuple(n for n, group in enumerate(groups) if group == pool) for pool in pools)

    def group(self, name: str) -> str | None:
        """What this class counts as in matching. None if the model has nothing of the kind."""
        own = self._own.get(plain(name))
        return self._pooled.get(own or plain(name), own)

    def own_name(self, name: str) -> str:
        """As the model spells it, if the model has it."""
        return self._spellings.get(self._own.get(plain(name), ""), name)

    def _add_pool(self, pool: Sequence[str]) -> None:
        if not any(plain(name) in self._own for name in pool):
            self._refuse(next(iter(pool), ""))
        members = {self._own.get(plain(name), plain(name)) for name in pool}
        if twice := members & self._pooled.keys():
            raise InvalidInputError(f"class {min(twice)!r} is in two pools; join them into one")
        self._pooled |= dict.fromkeys(members, min(members))

    def _refuse(self, name: str) -> str:
        close = difflib.get_close_matches(name.casefold(), self._names, n=1)
        some = ", ".join(self._names[:12]) + (", …" if len(self._names) > 12 else "")
        advice = f"did you mean {close[0]!r}?" if close else f"it has {some}"
        raise InvalidInputError(f"the model has no class {name!r}; {advice}")
