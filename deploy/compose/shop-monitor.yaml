# Watches the made-up shop, through Prometheus.
name: shop
source:
  prometheus:
    url: http://prometheus:9090
    step: 5s # so that the demo has learned enough within minutes
    history: 1d
    queries:
      - name: requests
        expr: sum by (service, zone) (rate(http_requests_total{job="shop"}[15s]))
alerts:
  to:
    - alertmanager: http://alertmanager:9093
state:
  dir: shop-state
metrics:
  listen: 0.0.0.0:9465
