import bt_critters as bt

SAMPLE = "nearby[0] < -1 --> eat; random[3] = 0 --> forward; random[2] = 0 --> left; 1 = 1 --> wait;"
STILL = "1 = 1 --> wait;"


def rules(text, **header):
    fields = {
        "species": "cat",
        "memsize": 8,
        "defense": 1,
        "offense": 1,
        "size": 1,
        "energy": 250,
        "posture": 0,
    }
    return bt.loads("".join(f"{key}: {value}\n" for key, value in (fields | header).items()) + text)


def tree(body, leaves=None, top="", **header):
    fields = ", ".join(f"{key}: {value}" for key, value in ({"species": "owl"} | header).items())
    return bt.loads(f"critter: {{{fields}}}\n{top}\ntree: {body}", leaves)


def quiet(width=9, height=15, **options):
    return bt.CritterWorld(width, height, **{"seed": 1, "manna": False, "mutation": False} | options)


def alone(program, direction=0, **options):
    """A world with one critter at (2, 2)."""
    world = quiet(**options)
    return world, world.add_critter(program, 2, 2, direction)


def state(world):
    """All that can be seen of a world. Programs' numbers are left out, as they may be used again."""
    critters = [
        (
            each.id,
            each.age,
            each.generation,
            each.last_rule,
            each.program,
            dict(each.blackboard),
            dict(each.shared),
        )
        for each in world.critters
    ]
    programs = [(each.genome.text, each.ancestor.text, *each[4:]) for each in world.programs()]
    return world.as_json(), world.census(), critters, programs
