"""The incidents that analysts work through."""
