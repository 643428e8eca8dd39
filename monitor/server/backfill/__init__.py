"""The same metrics for a replay, as a file that Prometheus can import."""
