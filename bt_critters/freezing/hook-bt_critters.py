# ruff: noqa: N999
"""PyInstaller reads these names from a file of this name."""

from bt_critters.freezing.contents import LARGE_LIBRARIES, add_contents

excludedimports = list(LARGE_LIBRARIES)
hook = add_contents
# Numba's cache is keyed by our source.
module_collection_mode = "pyz+py"
