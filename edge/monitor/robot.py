"""What the joints of one robot tell about each other."""

import math
from collections.abc import Sequence

from gearsift.edge.model.grading.votes import Symptom
from gearsift.edge.monitor.joint import Joint
from gearsift.edge.monitor.suspects import still_shows, transmitting_joint


def most_others_run(joint: Joint, robot: Sequence[Joint]) -> bool:
    """A sensor on a moving arm feels that, even while its own joint rests."""
    if joint.alarms.is_running:  # it needs no witness
        return False
    others = [other.alarms.is_running for other in robot if other is not joint]
    return 2 * sum(others) > len(others)


def review_transmission(robot: Sequence[Joint]) -> None:
    """After any change to an alarm, as one joint's fault may explain another's."""
    ordered = sorted((joint for joint in robot if joint.signal), key=_alarmed_since)
    sources = {joint: found for joint in ordered if (found := _symptoms(joint))}
    for joint in (each for each in sources if each.alarms.gearbox):
        damaged = {
            other.name: symptoms
            for other, symptoms in sources.items()
            if other.signal and joint.signal and other.signal.unit == joint.signal.unit
        }
        joint.alarms.attribute(transmitted_from=transmitting_joint(joint.name, damaged))


def _alarmed_since(joint: Joint) -> float:
    """One that is being relearned had its alarm before; one just raised has no number yet."""
    alarm = joint.alarms.gearbox
    return (alarm.incident or math.inf) if alarm else 0


def _symptoms(joint: Joint) -> list[Symptom]:
    """Its alarm's, and then the latest. Relearning ends an alarm, but may not have cured it."""
    course = joint.state.alarms.course
    if joint.state.is_damaged:
        return [course.symptom, *course.symptoms]
    former = course.before_relearning if joint.is_learning else None
    return [former] if former and still_shows(joint.intake, former) else []
