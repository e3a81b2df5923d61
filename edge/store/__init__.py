"""The state folder: the history, each joint's state and files, and the outbox of alarms."""
