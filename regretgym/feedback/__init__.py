"""The way from true gradients to the seats: noise, then routing with delays."""
