"""10,000 fish in a pygame window. The mouse is a shark, and saving fish.yaml changes them as they swim."""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pygame

import bt_critters as bt

SIZE = WIDTH, HEIGHT = 1000, 700
FRAME_RATE = 60
REEFS, REEF_RADIUS = np.array([(200, 180), (780, 220), (480, 540)]), 60
COLOURS = {"cruising": "skyblue3", "hungry": "gold", "feeding": "springgreen", "fleeing": "tomato"}


def spawn(count):
    """The game owns the array of positions, and the tree moves the fish in place."""
    rng = np.random.default_rng(1)
    return bt.load(Path(__file__).with_name("fish.yaml")).spawn_many(
        count,
        space=bt.Space(SIZE, wrap=True),
        columns={"pos": rng.random((count, 2)) * SIZE},
        blackboard={
            "reef": rng.choice(REEFS, count),
            "heading": rng.normal(size=(count, 2)),
            "hunger": rng.uniform(0, 22, count),
        },
        seed=1,
    )


def draw(screen, fish, shark):
    screen.fill((8, 18, 38))
    for reef in REEFS:
        pygame.draw.circle(screen, (14, 48, 52), reef, REEF_RADIUS)
    pixels = pygame.surfarray.pixels2d(screen)
    for mood, colour in COLOURS.items():
        x, y = fish.blackboard.pos[fish.blackboard.mood == mood].astype(int).T
        for right, down in itertools.product((0, 1), repeat=2):
            pixels[(x + right) % WIDTH, (y + down) % HEIGHT] = screen.map_rgb(pygame.Color(colour))
    pygame.draw.circle(screen, "white", shark, 9)


def main(count=10_000, frames=None, picture=None):
    fish, clock = spawn(count), pygame.time.Clock()
    pygame.display.init()
    screen = pygame.display.set_mode(SIZE, depth=32)
    for frame in itertools.count() if frames is None else range(frames):
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            break
        try:
            fish.tree.reload_if_changed()
        except bt.Error as error:
            print(error)
        angle = frame / 100
        circling = (WIDTH / 2 + 300 * np.cos(angle), HEIGHT / 2 + 200 * np.sin(angle))
        shark = pygame.mouse.get_pos() if pygame.mouse.get_focused() and frames is None else circling
        fish.shared.shark = shark
        fish.tick(1 / FRAME_RATE)
        draw(screen, fish, shark)
        pygame.display.flip()
        pygame.display.set_caption(f"{count:,} fish at {clock.get_fps():.0f} frames a second")
        clock.tick(FRAME_RATE if frames is None else 0)
    if picture:
        pygame.image.save(screen, picture)
    pygame.quit()
    return fish


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="how many fish")
    parser.add_argument("--frames", type=int, help="run this many frames at full speed, then stop")
    parser.add_argument("--picture", help="save the last frame to this PNG file")
    main(**vars(parser.parse_args()))
