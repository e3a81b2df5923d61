"""What every layer speaks of: blocks, units, errors, limits, results and events."""
