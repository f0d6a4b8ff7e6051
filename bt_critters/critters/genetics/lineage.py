"""Exports the programs that evolution has made, each with a diff against its ancestor."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike, write_atomically

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld


def export_evolved(world: CritterWorld, folder: PathLike, count: int = 5) -> list[Path]:
    """Write the `count` mutant programs that most critters now carry, and return the critter files' paths.

    Beside each is a `.diff` from the program that its line began with.
    """
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot make the folder {folder}: {error.strerror}") from None
    evolved = (record for record in world.programs() if record.genome.text != record.ancestor.text)
    written = []
    for rank, record in zip(range(1, count + 1), evolved, strict=False):
        species = re.sub(r"[^\w-]+", "-", record.species).strip("-")[:40] or "critter"
        path = Path(folder) / f"{rank}-{species}{record.genome.suffix}"
        changes = difflib.unified_diff(
            record.ancestor.text.splitlines(),
            record.genome.text.splitlines(),
            f"{species}, as loaded",
            f"{path.name}: {record.alive:,} alive at step {world.steps:,}",
            lineterm="",
        )
        write_atomically(path, record.file_text())
        write_atomically(path.with_suffix(".diff"), "\n".join(changes) + "\n")
        written.append(path)
    return written
