"""`gearsift run` as a process of its own, watched from outside as its users watch it."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from gearsift.edge.service.local import NoAnswerError, fetch_status
from gearsift.edge.store.reader import HistoryReader

DEADLINE_S = 60
QUICK_ALARMS = "[alarm]\nraise_after_s = 0.3\nclear_after_s = 0.3\nsensor_after_s = 1\n"
_MAIN = "import sys\nfrom gearsift.edge.cli.main import main\nsys.exit(main())"


class Service:
    """`prelude` is Python that runs in the process first. With `read=False`, its output stalls."""

    def __init__(self, config, *options, env=None, prelude="", read=True):
        self.state_dir = config.with_suffix(".state")
        self.history = HistoryReader(self.state_dir)
        self.lines, self.messages = [], []
        self.process = subprocess.Popen(
            [sys.executable, "-c", f"{prelude}\n{_MAIN}", "run", "--config", config, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | (env or {}),
            text=True,
        )
        streams = [(self.messages, self.process.stderr), (self.lines, self.process.stdout)]
        self._readers = [
            threading.Thread(target=into.extend, args=[stream])
            for into, stream in streams[: 1 + read]
        ]
        for reader in self._readers:
            reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        self.process.stdout.close()
        self.process.stderr.close()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        status = self.process.wait(DEADLINE_S)
        for reader in self._readers:
            reader.join(DEADLINE_S)
        return status

    def events(self, kind, /, **fields):
        """What it has printed; the kind None stands for windows' results."""
        found = (json.loads(line) for line in self.lines[:] if line.endswith("\n"))
        return [
            each for each in found if each.get("event") == kind and each.items() >= fields.items()
        ]

    def status(self):
        with suppress(NoAnswerError):
            return fetch_status(self.state_dir)

    def until(self, condition):
        """The first true value of `condition()`."""
        deadline = time.monotonic() + DEADLINE_S
        while not (value := condition()):
            assert self.process.poll() is None, "".join(self.messages)
            assert time.monotonic() < deadline, (self.status(), self.lines[-5:], self.messages)
            time.sleep(0.02)
        return value

    def until_joint(self, condition, index=0):
        """That joint's status, once it meets the condition."""

        def met():
            status = self.status()
            return status and condition(status.joints[index]) and status.joints[index]

        return self.until(met)

    def until_state(self, state, index=0):
        return self.until_joint(lambda joint: joint.state == state, index)
