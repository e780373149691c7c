"""Playing whole episodes, and what comes of them."""
