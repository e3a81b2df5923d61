"""Learn what each class looks like, so that the gateway can call anything else `unknown`."""
