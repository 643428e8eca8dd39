"""Plain arrays and JSON in a folder or an object store."""
