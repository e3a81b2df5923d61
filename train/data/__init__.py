"""From labelled recordings to the windows that train and test a model."""
