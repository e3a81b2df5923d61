"""How far a window lies from what was learned: a healthy baseline, or a classifier's classes."""
