"""The chart of a run: its fitness and the size of each species, by generation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from bt_critters.base.files import PathLike
from bt_critters.brains.evolution.checkpoint import Generation
from bt_critters.brains.evolution.experiment import Experiment
from bt_critters.drawing.charts import Panel, save_chart

_CHARTED_SPECIES = 100


def save_history(path: PathLike, experiment: Experiment, history: Sequence[Generation]) -> None:
    # Without luck, the champion's line would be the best's.
    lines = ("best", "mean", "champion") if experiment.fitness.noisy else ("best", "mean")
    fitness = {name: [getattr(one, name) for one in history] for name in lines}
    panels = [Panel("Fitness", fitness), Panel("Genomes in each species", _sizes(history), stacked=True)]
    save_chart(path, range(1, len(history) + 1), panels, x_label="generation", title=experiment.name)


def _sizes(history: Sequence[Generation]) -> dict[str, list[int]]:
    totals: Counter[int] = Counter()
    for one in history:
        totals.update(one.species)
    shown = {number for number, _ in totals.most_common(_CHARTED_SPECIES)}
    sizes = {f"species {number}": [one.species.get(number, 0) for one in history] for number in sorted(shown)}
    if len(totals) > len(shown):
        sizes["others"] = [
            sum(one.species[number] for number in one.species.keys() - shown) for one in history
        ]
    return sizes
