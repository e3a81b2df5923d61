"""Labelled recordings, as a manifest or a folder lists them."""
