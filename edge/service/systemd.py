"""Tell systemd that the service is ready, and feed its watchdog."""

import os
import socket
from collections import Counter

from gearsift.edge.core.events import Event, Status
from gearsift.edge.outputs.base import Output


class SystemdNotifier(Output):
    """Does nothing outside a `Type=notify` unit."""

    name = "systemd"

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._ready = False

    def publish(self, event: Event) -> None:
        if isinstance(event, Status):
            states = Counter(joint.state for joint in event.joints)
            lines = [f"STATUS={', '.join(f'{count} {state}' for state, count in states.items())}"]
            lines += ["READY=1"] * (not self._ready) + ["WATCHDOG=1"] * event.working
            self._ready = self._send("\n".join(lines)) or self._ready

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, message: str) -> bool:
        try:
            if self._address:
                self._socket.sendto(message.encode(), self._address)
        except OSError:  # systemd is busy or restarting; the next status is half a second away
            self.dropped += 1
            return False
        return True
