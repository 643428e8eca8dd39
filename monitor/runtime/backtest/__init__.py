"""How a replay's scores measure up against its labels."""
