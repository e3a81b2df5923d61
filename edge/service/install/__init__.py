"""Set a gateway up to run the monitor as a systemd service."""
