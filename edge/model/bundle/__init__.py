"""The one file that a gateway needs."""
