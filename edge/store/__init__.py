"""What the monitor has seen, kept in SQLite."""
