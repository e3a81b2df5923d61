"""Which of a joint's windows come at a constant speed, and at which."""

import math
from dataclasses import replace

import numpy as np

from gearsift.edge.core.blocks import Block, Condition, SignalInfo
from gearsift.edge.core.errors import InputError
from gearsift.edge.dsp.windows import Windows
from gearsift.edge.service.config import JointConfig, MotionSettings
from gearsift.edge.service.intake.channels import pick
from gearsift.edge.service.intake.motion import Motion


class Gate:
    """Puts the controller's reports on the source's time line, which its own times are on."""

    def __init__(self, joint: JointConfig, settings: MotionSettings) -> None:
        self._joint = joint
        self.motion = Motion(settings.timeout_s, settings.margin_s) if joint.motion else None
        self.link = None if joint.source_reports else self.motion  # for the outputs to report to
        self.steady = (joint.rpm, (-math.inf, math.inf))  # the latest speed, and when it held
        self._shift = 0.0  # from the source's time line to that of `motion`

    def hear(self, info: SignalInfo, block: Block, arrived: float) -> None:
        """`arrived` is when the block's last sample did, on the monotonic clock."""
        if self.link:
            self._shift = arrived - block.start_s - block.seconds(info)
        elif self.motion and block.reports:
            names = {
                info.names[each].rstrip("xyz") for each in pick(info.names, self._joint.channels)
            }
            if len(names) > 1:
                raise InputError("its channels belong to several joints: set `channels` to one's")
            for report in block.reports:
                if f"j{report.joint + 1}" in names:
                    self.motion.note(
                        report.at_s, report.rpm, report.routine, inhibit=report.inhibit
                    )

    def rpm_at(self, at_s: float) -> float | None:
        return self.motion.rpm_at(at_s + self._shift) if self.motion else None

    def condition(self, start_s: float, seconds: float) -> Condition | None:
        """None unless one condition held throughout."""
        if not self.motion:
            return Condition(self._joint.rpm)
        return self.motion.throughout(start_s + self._shift, start_s + self._shift + seconds)

    def sift(self, windows: Windows, window_s: float) -> tuple[Windows, Windows | None]:
        """Those that pass, each with its condition, and any others."""
        if not self.motion:
            return windows.at(self._joint.rpm), None
        conditions = [self.condition(start_s, window_s) for start_s in windows.start_s]
        steady = np.array([condition is not None for condition in conditions])
        passed = replace(
            windows.select(steady),
            rpm=np.array([condition.rpm for condition in conditions if condition], float),
            routines=[condition.routine or 0 for condition in conditions if condition],
        )
        if passed.start_s and (stretch := self.motion.stretch_at(passed.start_s[-1] + self._shift)):
            self.steady = stretch[0], (stretch[1] - self._shift, passed.start_s[-1] + window_s)
        return passed, windows.select(~steady)
