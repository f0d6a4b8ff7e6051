"""The example game, played by a script with uneven frame times."""

import json
import subprocess
import sys
from pathlib import Path

import pygame

from examples.pygame_guards import run

FRAMES = 400
# Up to a guard, a stand to fight, and away through the hedge.
HEADINGS = [(1, -1)] * 60 + [(0, -1)] * 20 + [(0, 0)] * 20 + [(1, 1)] * 25 + [(1, 0)] * 60 + [(0, 0)] * 150


def play(game, first, last=FRAMES):
    """The saved game after each frame."""
    saves = []
    for frame in range(first, last):
        game.update(HEADINGS[frame] if frame < len(HEADINGS) else (0, 1), (16, 17, 17, 33)[frame % 4] / 1000)
        saves.append(game.save())
    return saves


def moods(saved):
    return [guard["blackboard"]["mood"] for guard in saved["guards"]]


def test_a_game_saved_in_mid_chase_plays_on_alike_in_a_new_process():
    saves = play(run.Game(), 0)
    assert {mood for saved in saves for mood in moods(saved)} == set(run.COLOURS)
    frame = next(number for number, saved in enumerate(saves) if "chase" in moods(saved)) + 10
    assert moods(saves[frame]) == ["chase", "alarm", "alarm"]
    script = f"""
import json, sys
from {__name__} import play, run
game = run.Game()
game.load(json.load(sys.stdin))
json.dump(play(game, {frame + 1}), sys.stderr)
"""
    child = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(saves[frame]).encode(),
        capture_output=True,
        cwd=Path(__file__).parents[2],
        check=True,
    )
    assert json.loads(child.stderr) == saves[frame + 1 :]


def test_a_save_outlives_an_edit_to_the_tree(monkeypatch, tmp_path):
    saved = play(run.Game(), 0, 80)[-1]
    (tmp_path / "guard.yaml").write_text(run.TREE.read_text().replace("speed=95", "speed=0"))
    monkeypatch.setattr(run, "TREE", tmp_path / "guard.yaml")
    game = run.Game()
    game.load(saved)
    later = play(game, 80, 85)[-1]
    assert moods(later)[0] == "chase"
    assert later["bodies"][1] == saved["bodies"][1]


def test_the_window_saves_and_loads_on_its_keys(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)
    press = [[pygame.event.Event(pygame.KEYDOWN, key=key)] for key in (pygame.K_F9, pygame.K_F5)]
    frames = iter([*press, [pygame.event.Event(pygame.QUIT)]])
    monkeypatch.setattr(pygame.event, "get", lambda: next(frames))
    run.SAVE.write_text(json.dumps(play(run.Game(), 0, 80)[-1]))
    run.main()
    resaved = json.loads(run.SAVE.read_text())
    assert moods(resaved) == ["chase", "alarm", "alarm"]
    assert resaved["guards"][0]["clock"] > play(run.Game(), 0, 80)[-1]["guards"][0]["clock"]
