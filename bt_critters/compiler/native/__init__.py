"""The back end for crowds: each tree's Plan as machine code, through llvmlite."""
