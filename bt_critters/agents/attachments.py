"""Objects that others keep on an agent: its recording, its run in real time, or an adapter's."""

from typing import Any


def attachments_of(agent: Any) -> dict[object, Any]:
    """Those of an agent or of a crowd's member. A reset drops them, and calls their `close`."""
    if agent.attachments is None:
        agent.attachments = {}
    attachments: dict[object, Any] = agent.attachments
    return attachments


def close_attachments(agent: Any) -> None:
    attachments, agent.attachments = agent.attachments, None
    for attachment in attachments.values() if attachments else ():
        attachment.close()
