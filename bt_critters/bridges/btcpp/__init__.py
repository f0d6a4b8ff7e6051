"""BehaviorTree.CPP and Nav2: their XML, and the kinds of node that it needs."""
