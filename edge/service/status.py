"""How things stand now, from the monitor if it answers and from its history otherwise."""

from typing import Literal

from gearsift.edge.core.errors import InputError
from gearsift.edge.core.events import Alarm, Status
from gearsift.edge.pages.overview import Overview
from gearsift.edge.service.config import Config
from gearsift.edge.service.local import NoAnswerError, fetch_status
from gearsift.edge.store.database import file_size
from gearsift.edge.store.folder import StateFolder
from gearsift.edge.store.reader import HistoryReader

_LOST = (
    "it has lost alarms, and some may be in force: start the monitor, which restores what it can"
)


def take_overview(config: Config) -> Overview:
    folder, state = config.state_dir, StateFolder(config.state_dir)
    problems: dict[str, str] = {}
    status: Status | None = None
    name = f"The monitor on {config.tables.gateway}"
    monitor: Literal["running", "stalled", "stopped"] = "stalled"
    try:
        status = fetch_status(folder)
        if status is None and state.is_claimed():
            raise NoAnswerError("it is starting, stopping, or has no room for its socket")
    except NoAnswerError as error:
        headline = f"{name} gives NO STATUS: {error}."
    else:
        if status is None:
            monitor, headline = "stopped", f"{name} is NOT RUNNING: no joint is being watched."
        elif status.working:
            monitor, headline = "running", f"{name} is running."
        else:
            headline = f"{name} is STALLED: not every joint is being watched."

    history = HistoryReader(folder)
    alarms: list[Alarm] | None
    try:
        noted_id = state.noted_id()  # first, as a running monitor writes it last
        standing = history.standing()
        alarms = list(standing.in_force)
        if standing.last_id < noted_id:
            alarms, problems["history"] = None, _LOST
        elif not file_size(history.path):
            alarms, problems["history"] = None, f"there is none in {folder}"
    except InputError as error:
        alarms, problems["history"] = None, str(error)
    problems |= state.damaged_histories()
    if status is None:
        return Overview(monitor, headline, [], alarms, problems, {})
    if "history" in status.problems:  # what is on the disk is behind what the monitor knows
        alarms = None
    problems |= status.problems
    return Overview(monitor, headline, status.joints, alarms, problems, status.dropped_events)
