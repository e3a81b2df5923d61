"""What the joints of one robot tell about each other."""

from collections.abc import Sequence

from gearsift.edge.monitor.joint import Joint
from gearsift.edge.monitor.suspects import transmitting_joint


def most_others_run(joint: Joint, robot: Sequence[Joint]) -> bool:
    """A sensor on a moving arm feels that, even while its own joint rests."""
    if joint.alarms.is_running:  # it needs no witness
        return False
    others = [other.alarms.is_running for other in robot if other is not joint]
    return 2 * sum(others) > len(others)


def review_transmission(robot: Sequence[Joint]) -> None:
    """After any change to an alarm, as one joint's fault may explain another's."""
    alarmed = [
        joint for joint in robot if "gearbox" in joint.state.alarms.standing and joint.signal
    ]
    symptoms = {joint.name: joint.alarms.symptom for joint in alarmed}
    for joint in (each for each in alarmed if symptoms[each.name].added_rms):
        others = {
            other.name: symptoms[other.name]
            for other in alarmed
            if other.signal and joint.signal and other.signal.unit == joint.signal.unit
        }
        joint.alarms.attribute(transmitted_from=transmitting_joint(symptoms[joint.name], others))
