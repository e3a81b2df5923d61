"""The `[history]` table of the configuration file."""

from typing import Annotated

import msgspec

from gearsift.edge.core.settings import Settings


class HistorySettings(Settings, frozen=True, kw_only=True):
    max_mb: Annotated[float, msgspec.Meta(ge=1, le=1e6)] = 200
