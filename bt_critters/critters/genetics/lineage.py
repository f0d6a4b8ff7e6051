"""The programs that evolution has made: as a graph of their descent, and as files with diffs."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike, write_atomically

if TYPE_CHECKING:
    from networkx import DiGraph

    from bt_critters.critters.genetics.library import Descent, Family, LoadedProgram
    from bt_critters.critters.kernel.board import Board
    from bt_critters.critters.world import CritterWorld


def descents(programs: Iterable[LoadedProgram]) -> dict[Descent, Family]:
    """Those of these programs and of all their forebears, each after its parent."""
    found: dict[Descent, Family] = {}
    for program in programs:
        line, descent = [], program.descent
        while descent is not None and descent not in found:
            line.append(descent)
            descent = descent.parent
        found |= dict.fromkeys(reversed(line), program.family)
    return found


def lineage_graph(board: Board) -> DiGraph[int]:
    import networkx as nx

    library = board.library
    living = [
        library.entries[number] for number in dict.fromkeys(board.table["program"][board.living()].tolist())
    ]
    graph: DiGraph[int] = nx.DiGraph()
    nodes: dict[Family | Descent, int] = {}

    def add(origin: Family | Descent, family: Family, **attributes: object) -> None:
        nodes[origin] = len(nodes)
        graph.add_node(nodes[origin], species=library.species[family.species], alive=0, **attributes)

    for family in library.families.values():
        add(family, family, step=0, mutations=0, program=family.ancestor.text)
    for descent, family in descents(living).items():
        add(descent, family, step=descent.step, mutations=descent.mutations, program="")
        graph.add_edge(nodes[descent.parent or family], nodes[descent], crossed=descent.is_crossed)
    for program in living:
        node = graph.nodes[nodes[program.descent or program.family]]
        node.update(alive=node["alive"] + library.records[program.number].alive, program=program.genome.text)
    return graph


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
