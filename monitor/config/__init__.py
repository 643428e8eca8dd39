"""The config: its schema and the presets."""
