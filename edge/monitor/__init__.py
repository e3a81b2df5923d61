"""A joint's life: learning, evidence, alarms and status.

State, signal, motion, commands and the time go in; state and events come out. Nothing here starts
a thread, reads a clock, or opens a socket or a file.
"""
