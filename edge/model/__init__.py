"""From windows to verdicts: the bundle, its runtimes, its baseline and its self-test."""
