"""What is known of the user's own nodes, from `TreeNodesModel` and from the leaves that stand for them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from inspect import Parameter
from typing import Any, NamedTuple

from bt_critters.bridges.btcpp.xml import Attribute, Element
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Host, Leaf

_PORT_TAGS = ("input_port", "output_port", "inout_port")
_CPP_TYPES = {"str": "string", "float": "double", "bool": "bool"}


class PortModel(NamedTuple):
    """`tag` is the port's in the model, if it is there. A port `is_read` if the leaf takes its value."""

    tag: str
    type: str
    is_read: bool


class NodeModels:
    def __init__(self, leaves: Mapping[str, Any] | None) -> None:
        self._models: dict[str, Element] = {}
        self._host = Host(leaves)

    def __contains__(self, node_id: object) -> bool:
        """Whether a node of this ID is the user's own."""
        return node_id in self._models or self._host.offers(str(node_id))

    def lacks(self, name: str) -> bool:
        """Whether the host has given its leaves, and this is not among them."""
        return self._host.leaves is not None and not self._host.offers(name)

    def add(self, section: Element) -> None:
        for model in section.children:
            self._models.setdefault(model.get("ID"), model)

    def tag(self, node_id: str) -> str | None:
        """Such as Condition, if the node is described."""
        return self._models[node_id].tag if node_id in self._models else None

    def ports(self, node_id: str) -> dict[str, Element]:
        described = self._models[node_id].children if node_id in self._models else ()
        return {port.get("name"): port for port in described if port.tag in _PORT_TAGS}

    def leaf(self, name: str) -> Leaf | None:
        try:
            return self._host.find(name) if self._host.offers(name) else None
        except ValueFault:
            return None  # Lowering reports it, at the node.

    def port(self, node_id: str, port: str, leaf: Leaf | None, parameter: str) -> PortModel:
        model = self.ports(node_id).get(port)
        signature = leaf and leaf.signature
        annotation = _annotation(signature.parameters.get(parameter)) if signature else ""
        tag = model.tag if model else ""
        return PortModel(
            tag,
            _CPP_TYPES.get(annotation) or (model.get("type") if model else ""),
            annotation != "Port" and (tag == "input_port" or bool(signature and not tag)),
        )

    def defaults(self, node_id: str) -> dict[str, Attribute]:
        """The value of each port that a node may leave out."""
        defaults = {}
        for name, port in self.ports(node_id).items():
            text = port.get("default")
            if text and (port.tag != "output_port" or text.startswith("{")):
                # Nav2's model writes text as it stands in the C++.
                quoted = re.fullmatch('"(.*)"', text)
                defaults[name] = port.attributes["default"]._replace(
                    key=name, text=quoted[1] if quoted else text
                )
        return defaults


def takes(leaf: Leaf | None, parameter: str) -> bool:
    """Whether a leaf accepts this keyword. One that is not given yet may accept any."""
    if leaf is None or leaf.signature is None:
        return True
    parameters = leaf.signature.parameters
    return parameter in parameters or any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def _annotation(parameter: Parameter | None) -> str:
    """The bare name of a parameter's type, as `str` for `str | None`."""
    annotation = parameter.annotation if parameter else ""
    written = annotation.__name__ if isinstance(annotation, type) else str(annotation)
    return written.removesuffix(" | None").rpartition(".")[2]
