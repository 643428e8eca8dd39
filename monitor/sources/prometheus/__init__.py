"""PromQL queries over the HTTP API that Prometheus, VictoriaMetrics, Mimir and Thanos share."""
