import copy

import bt_critters as bt

TREE = "blackboard: {pos: {type: vec2}, friends: null}\ntree: success"


def test_a_deep_copy_of_several_agents_copies_each():
    tree, space = bt.loads(TREE), bt.Space()
    agents = [tree.spawn(space=space) for _ in range(3)]
    twins = copy.deepcopy(agents)
    assert list(space) == agents + twins


def test_an_agent_in_a_list_that_was_restored_before_it_is_in_the_space():
    tree, space, later = bt.loads(TREE), bt.Space(), bt.Space()
    first, second = tree.spawn(space=space), tree.spawn(space=space)
    first.blackboard.friends = [second]
    first, second = (tree.restore(agent.snapshot(), space=later) for agent in (first, second))
    [friend] = first.blackboard.friends
    assert friend in later
    later.remove(friend)
    assert list(later) == [first]


def test_a_copy_of_a_tree_adds_nobody_to_the_space():
    tree, space = bt.loads(f"shared: {{boss: {{type: agent}}}}\n{TREE}"), bt.Space()
    tree.shared.boss = boss = tree.spawn(space=space)
    assert copy.copy(tree).shared.boss is boss
    assert list(space) == [boss]
