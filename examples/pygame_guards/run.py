"""Guards in a pygame window. Arrow keys move, F5 saves, F9 loads, and guard.yaml is reloaded when edited."""

import json
from pathlib import Path

import pygame
from pygame import Vector2

import bt_critters as bt

TREE = Path(__file__).with_name("guard.yaml")
SAVE = Path("guards.json")
SIZE, SIGHT, PLAYER_SPEED = (640, 400), 110, 120
HEDGE = pygame.Rect(260, 120, 30, 160)
ROUTES = [[(100, 100), (200, 100), (200, 250)], [(550, 80), (400, 80)], [(550, 320), (400, 320)]]
COLOURS = {"patrol": "skyblue", "chase": "tomato", "search": "gold", "alarm": "orchid", "flee": "springgreen"}


class Body:
    def __init__(self, position, route=(), player=None):
        self.position, self.health = Vector2(position), 100.0
        self.route, self.player = route, player


def sees_player(agent):
    here, there = agent.context.position, agent.context.player.position
    return here.distance_to(there) < SIGHT and not HEDGE.clipline(here, there)


# Each of these answers afresh on every tick. With no generator running, a game can be saved on any frame.
def walk_to(agent, goal, speed):
    agent.context.position.move_towards_ip(goal, speed * agent.dt)
    return bt.SUCCESS if agent.context.position == goal else bt.RUNNING


def heal(agent):
    agent.context.health += 25 * agent.dt
    return bt.SUCCESS if agent.context.health >= 100 else bt.RUNNING


def scuffle(agent):
    agent.context.health -= 40
    agent.context.player.health -= 5


LEAVES = [sees_player, walk_to, heal, scuffle]


class Game:
    def __init__(self):
        self.player = Body((20, 380))
        self.bodies = [self.player, *(Body(route[0], route, self.player) for route in ROUTES)]
        self.tree = bt.load(TREE, LEAVES)
        self.guards = [self.tree.spawn(body, seed=seed) for seed, body in enumerate(self.bodies[1:])]

    def update(self, heading, dt):
        self.player.position += Vector2(heading) * PLAYER_SPEED * dt
        for guard in self.guards:
            guard.tick(dt)

    def save(self):
        return {
            "bodies": [[list(body.position), body.health] for body in self.bodies],
            "guards": [guard.snapshot() for guard in self.guards],
        }

    def load(self, saved):
        for body, (position, health) in zip(self.bodies, saved["bodies"], strict=True):
            body.position, body.health = Vector2(position), health
        pairs = zip(saved["guards"], self.bodies[1:], strict=True)
        self.guards = [self.tree.restore(snapshot, body) for snapshot, body in pairs]

    def draw(self, screen):
        screen.fill((20, 26, 34))
        pygame.draw.rect(screen, "darkolivegreen", HEDGE)
        for guard in self.guards:
            colour = COLOURS[guard.blackboard.mood]
            pygame.draw.circle(screen, colour, guard.context.position, SIGHT, width=1)
            pygame.draw.circle(screen, colour, guard.context.position, 9)
        pygame.draw.circle(screen, "white", self.player.position, 7)


def main():
    pygame.display.init()
    screen, clock, game = pygame.display.set_mode(SIZE), pygame.time.Clock(), Game()
    while True:
        events = pygame.event.get()
        if any(event.type == pygame.QUIT for event in events):
            break
        pressed = [event.key for event in events if event.type == pygame.KEYDOWN]
        try:
            game.tree.reload_if_changed()
            if pygame.K_F5 in pressed:
                SAVE.write_text(json.dumps(game.save()))
            if pygame.K_F9 in pressed and SAVE.exists():
                game.load(json.loads(SAVE.read_text()))
        except bt.Error as error:
            print(error)
        held = pygame.key.get_pressed()
        heading = held[pygame.K_RIGHT] - held[pygame.K_LEFT], held[pygame.K_DOWN] - held[pygame.K_UP]
        game.update(heading, clock.tick(60) / 1000)
        game.draw(screen)
        pygame.display.flip()
    pygame.quit()


if __name__ == "__main__":
    main()
