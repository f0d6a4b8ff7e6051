"""The examples that embed trees in other libraries, each run with the real library."""

import runpy

import esper
import numpy as np
import pygame
import pytest

from benchmarks import bench_space
from benchmarks.bench_wolf_sheep import MOST_STANDARD_ERRORS, run_mesa, run_ours, standard_errors_apart
from examples.battle import run as battle
from examples.esper_village import run as village
from examples.flocking import run as flocking
from examples.pygame_shoal import run as shoal

SETTING = {"width": 16, "height": 16, "initial_sheep": 120, "initial_wolves": 12, "grass_regrowth_time": 4}


def test_wolf_sheep_has_the_dynamics_of_mesas_own():
    def runs(run, **changes):
        return [run(seed, 12, **SETTING | changes)[0] for seed in range(20)]

    theirs = runs(run_mesa)
    assert standard_errors_apart(runs(run_ours), theirs).max() < MOST_STANDARD_ERRORS
    assert standard_errors_apart(runs(run_ours, grass_regrowth_time=5), theirs).max() > MOST_STANDARD_ERRORS


def test_wolf_sheep_repeats_for_a_seed_and_survives_extinction():
    first, second = (run_ours(4, 80, width=8, height=8)[0] for _ in range(2))
    assert (first == second).all()
    assert first[-1].tolist() == [0, 0, 64]


@pytest.fixture
def esper_world():
    esper.switch_world("village")
    yield
    esper.switch_world("default")
    esper.delete_world("village")


@pytest.mark.usefixtures("esper_world")
def test_villagers_share_the_well_and_a_deleted_one_lets_go_of_it():
    village.build()
    for _ in range(45):
        esper.process(0.1)
    (user,) = village.village().at_the_well
    esper.delete_entity(user)
    esper.process(0.1)
    assert user not in village.village().at_the_well
    for _ in range(150):
        esper.process(0.1)
    assert village.village().water == 2


def test_ten_thousand_fish_in_a_window(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    fish = shoal.main(frames=30, picture=tmp_path / "frame.png")
    assert len(fish) == 10_000
    assert np.hypot(*(fish.blackboard.pos - fish.shared.shark).T).min() > 40
    pixels = pygame.surfarray.array3d(pygame.image.load(tmp_path / "frame.png"))
    for colour in shoal.COLOURS.values():
        assert (pixels == pygame.Color(colour)[:3]).all(axis=2).any()


def test_a_flock_flies_as_mesas_does_and_as_single_agents_do():
    setting = 40, 30, 5.0, 5
    flock = flocking.fly(*setting)
    assert np.allclose(flock.blackboard.pos, bench_space.fly_mesa(*setting, shuffles=False), rtol=0)
    assert flock.blackboard.pos.tolist() == [
        list(it.blackboard.pos) for it in bench_space.fly_agents(*setting)
    ]


def test_the_battle_ends_alike_for_agents_and_a_crowd():
    bench_space.check_battle(battle.load())


def test_a_tree_balances_the_pole(capsys):
    runpy.run_module("examples.cart_pole.run")
    assert capsys.readouterr().out.count("balanced for 500 steps") == 3
