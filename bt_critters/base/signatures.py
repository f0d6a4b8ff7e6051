"""Reads the signatures and annotations of the host's code, which may name types that it never imports."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # Annotations are now worked out when they are read, and a name under TYPE_CHECKING would raise.
    def signature_of(target: Callable[..., Any]) -> inspect.Signature:
        return inspect.signature(target, annotation_format=Format.FORWARDREF)

    def annotations_of(kind: type) -> dict[str, Any]:
        return inspect.get_annotations(kind, format=Format.FORWARDREF)

else:
    signature_of: Callable[[Callable[..., Any]], inspect.Signature] = inspect.signature
    annotations_of: Callable[[type], dict[str, Any]] = inspect.get_annotations
