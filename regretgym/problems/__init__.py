"""The contracts between the engine, the games and tasks, and those who play them."""
