"""Bookkeeping that every preset needs: key digests and slots, the watermark, and frequencies."""
