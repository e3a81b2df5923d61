"""Sizes past which a model or its input is refused. Each is well above real use."""

MIN_WINDOW = 64  # samples
MIN_BASELINE_WINDOW = 256  # a shorter one has too few bands, and misses plain faults
MAX_WINDOW = 65_536
MAX_CHANNELS = 16  # of one model
MAX_CLASSES = 256
MAX_RATE_RATIO = 1_000  # a recording's rate over its model's
MAX_BUNDLE_BYTES = 256 * 2**20  # unpacked
