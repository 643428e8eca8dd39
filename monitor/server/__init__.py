"""What a monitor serves over HTTP: Prometheus metrics, health checks and the live view."""
