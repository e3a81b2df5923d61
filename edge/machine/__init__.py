"""Kinematics: which order belongs to which part."""
