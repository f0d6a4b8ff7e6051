"""The texts of a tree while one gesture changes them."""

from __future__ import annotations

from bt_critters.studio.editing.sketch import Address, Sketch
from bt_critters.studio.editing.spans import Span
from bt_critters.studio.editing.splices import Piece

NOTHING = Piece("")


class Draft:
    """`sketch` stays as it was before the gesture, so a refusal halfway changes nothing."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch, self.texts = sketch, dict(sketch.texts)

    def find(self, at: Address) -> Span | None:
        return self.texts[at.file].find(at.route)

    def index(self, at: Address) -> int:
        """The place of an entry among its neighbours."""
        text = self.texts[at.file]
        value = text.at(at.route)
        return next(index for index, it in enumerate(text.at(at.route[:-1]).entries) if it.value is value)

    def piece(self, at: Address) -> Piece:
        return self.texts[at.file].piece(at.route)

    def insert(self, at: Address, piece: Piece, index: int | None = None, key: str = "") -> None:
        """A key goes at `index`, or else last, and is spelt as `key`. Any owner that is missing is made."""
        owner, step = at.owner, at.route[-1]
        if self.find(owner) is None:
            self.insert(owner, NOTHING)
        text = self.texts[at.file]
        if isinstance(step, int):
            self.texts[at.file] = text.inserted(owner.route, step, piece)
        else:
            index = len(text.at(owner.route).entries) if index is None else index
            self.texts[at.file] = text.inserted(owner.route, index, piece, key or step)

    def replace(self, at: Address, piece: Piece) -> Address:
        self.texts[at.file] = self.texts[at.file].replaced(at.route, piece)
        return at

    def rewrite(self, file: str, scalar: Span, words: str) -> None:
        self.texts[file] = self.texts[file].rewritten(scalar, words)

    def remove(self, at: Address) -> Piece:
        piece = self.piece(at)
        self.texts[at.file] = self.texts[at.file].removed(at.route)
        return piece

    def empty(self, at: Address) -> Piece:
        """Take a value away with its comments, and leave its key."""
        piece, index, aside = self.piece(at), self.index(at), f"{at.route[-1]}_"
        # The hole is made first, so that the mapping is never empty.
        self.rekey(at, aside)
        self.insert(at, NOTHING, index)
        self.remove(at.owner.then(aside))
        return piece

    def lift(self, at: Address) -> Piece:
        """A value that is about to be replaced. A comment on the last of several lines goes with it."""
        text = self.texts[at.file]
        span = text.at(at.route)
        piece = text.bare(span)
        if span.is_block and "\n" in piece.body:
            self.texts[at.file] = text.without_last_comments(at.route)
            return piece._replace(after=text.piece(at.route).after)
        return piece

    def rekey(self, at: Address, spelt: str) -> None:
        text = self.texts[at.file]
        key = text.at(at.route[:-1]).entries[self.index(at)].key
        assert key
        self.texts[at.file] = text.respelt(key, spelt)

    def define(self, at: Address, piece: Piece) -> None:
        """Add an entry to a section such as `blackboard`. A new section goes above the trees."""
        home = self.sketch.home if at.file == self.sketch.home.file else Address(at.file, ())
        section, owner = home.then(at.route[len(home.route)]), self.texts[at.file].at(home.route)
        if self.find(section) is None:
            trees = filter(None, map(owner.word, ("subtrees", "tree")))
            self.insert(section, NOTHING, min(map(owner.entries.index, trees), default=None))
        self.insert(at, piece)
