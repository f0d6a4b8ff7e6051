"""Limits on trees and the files that hold them. docs/limits.md lists every limit."""

MAX_FILE_BYTES = 16 * 2**20
MAX_SAVED_BYTES = 2**30
MAX_YAML_VALUES = 1_000_000
MAX_TREE_NODES = 100_000
# Names, numbers, operations and a brain's connections, counted again for each use of a subtree.
MAX_TREE_PARTS = 500_000
MAX_TREE_DEPTH = 100
# Each level of a tree is a mapping and a list, and the file adds a few above the root.
MAX_YAML_DEPTH = 2 * MAX_TREE_DEPTH + 10
MAX_INCLUDED_FILES = 100
MAX_EXPRESSION_CHARACTERS = 10_000
MAX_EXPRESSION_DEPTH = 100
MAX_NESTED_CLAUSES = 4
MAX_SEQUENCE_LENGTH = 1_000_000
MAX_WAITING_EVENTS = 10_000
MAX_PASSES = 999
MAX_LOOP_ROUNDS = 100_000
# CPython compiles at most 20 nested blocks.
MAX_NESTED_LOOPS = 15

INT_MIN = -(2**63)
INT_MAX = 2**63 - 1
