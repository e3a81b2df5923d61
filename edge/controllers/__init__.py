"""Every way in which a robot's motion arrives. Each feeds a joint's one `Track`."""
