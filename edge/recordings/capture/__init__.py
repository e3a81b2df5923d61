"""Save labelled recordings from a source, as training data."""
