"""One HTML page, as a file that works offline or as a live view."""
