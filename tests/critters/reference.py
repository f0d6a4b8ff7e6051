"""A slow, plain Critter World for critters that do not breed. Their programs run on the Python back end."""

import heapq
import math

import bt_critters as bt

STEPS = [(0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1)]


def towards(position, direction, distance=1):
    dx, dy = STEPS[direction % 6]
    return position[0] + dx * distance, position[1] + dy * distance


class Land:
    """`things` maps a position to "rock", an amount of food or a Beast."""

    def __init__(self, width, height):
        self.width, self.height, self.things, self.beasts = width, height, {}, []

    def at(self, position):
        inside = 0 <= position[0] < self.width and 0 <= position[1] < self.height
        return self.things.get(position, 0) if inside else "rock"

    def step(self):
        for beast in self.beasts:
            if beast.memory[4] > 0:
                beast.acted = False
                beast.agent.tick()
                if not beast.acted:
                    beast.act("wait", True)

    def smell(self, home, facing, radius=10, move_cost=3):
        def in_range(position):
            return abs(position[0] - home[0]) + abs(position[1] - home[1]) <= 2 * radius

        codes, seen, heap = [1, 3, 0, 2], set(), [(0, -1, home, facing)]
        while heap:
            cost, first, position, facing = heapq.heappop(heap)
            if (position, facing) in seen:
                continue
            seen.add((position, facing))
            ahead, behind = towards(position, facing), towards(position, facing + 3)
            if in_range(ahead) and isinstance(self.at(ahead), int) and self.at(ahead):
                return 10 * cost + codes[first] if cost else 0
            options = [(1, position, facing - 1), (1, position, facing + 1)]
            options += [(move_cost, ahead, facing), (move_cost, behind, facing)]
            for rank, (price, place, turned) in enumerate(options):
                # Crossing food could pay only where two moves cost less than three turns.
                is_open = isinstance(self.at(place), int) if move_cost > 1 else self.at(place) == 0
                if in_range(place) and (place == home or is_open):
                    heapq.heappush(heap, (cost + price, rank if first < 0 else first, place, turned % 6))
        return -1


class Beast:
    def __init__(self, land, tree, position, direction, seed):
        header = tree.definition.critter
        self.memory = [
            header.memsize,
            header.defense,
            header.offense,
            header.size,
            header.energy,
            1,
            header.posture,
        ]
        self.memory += [0] * (header.memsize - 7)
        self.complexity = 2 * len(tree.definition.root.children) + 25 * (header.offense + header.defense)
        self.land, self.position, self.direction, self.last_rule = land, position, direction, None
        self.agent = tree.spawn(self, seed=seed)
        land.things[position] = self
        land.beasts.append(self)

    def read(self, name, n=0):
        if name == "pass":
            return self.memory[5]
        if name == "memory":
            return self.memory[n] if 0 <= n < len(self.memory) else 0
        if name == "smell":
            return self.land.smell(self.position, self.direction)
        way = (self.direction + n, 1) if name == "nearby" else (self.direction, max(n, 0))
        thing = self.land.at(towards(self.position, *way))
        if isinstance(thing, Beast):
            return thing.memory[3] * 1000 + thing.memory[6] * 10 + (thing.direction - self.direction) % 6
        return -1 if thing == "rock" else thing and -thing - 1

    def write(self, name, value, slot=5):
        if name == "last_rule":
            self.last_rule = value
        elif name == "pass" or 6 < slot < len(self.memory) or (slot == 6 and 0 <= value <= 99):
            self.memory[slot] = value

    def lose(self, energy):
        self.memory[4] -= energy
        if self.memory[4] <= 0:
            self.land.things[self.position] = 200 * self.memory[3]

    def act(self, action, forced, amount=0):
        self.acted, memory, things = True, self.memory, self.land.things
        size = memory[3]
        place = towards(self.position, self.direction + 3 * (action == "backward"))
        thing = self.land.at(place)
        is_open = isinstance(thing, int)
        if action == "serve":
            amount = max(min(amount, memory[4] - size), 0)
            if is_open:
                things[place] = thing + amount
        prices = {"wait": 0, "forward": 3, "backward": 3, "attack": 5, "grow": self.complexity}
        self.lose(prices.get(action, 1) * size + amount)
        if memory[4] <= 0:
            return bt.SUCCESS
        if action == "wait":
            memory[4] = min(memory[4] + size, 500 * size)
        elif action in ("left", "right"):
            self.direction = (self.direction + (1 if action == "right" else -1)) % 6
        elif action in ("forward", "backward") and is_open:
            things[self.position], things[place], self.position = 0, self, place
        elif action == "eat" and is_open:
            meal = min(thing, 500 * size - memory[4])
            memory[4], things[place] = memory[4] + meal, thing - meal
        elif action == "attack" and isinstance(thing, Beast):
            z = 0.2 * (size * memory[2] - thing.memory[3] * thing.memory[1])
            thing.lose(math.floor(100 * size / (1 + math.exp(-z)) + 0.5))
        elif action == "grow":
            memory[3] += 1
        return bt.SUCCESS
