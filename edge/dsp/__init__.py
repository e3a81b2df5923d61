"""From blocks to windows, their quality, their spectra and a model's input."""
