global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: anomaly-monitor # rules.yml knows the monitor's workers by this name
    honor_labels: true # a watched series keeps its own job and instance
    static_configs:
      - targets: ["monitor:9464", "shop-monitor:9465"]
  - job_name: shop
    static_configs:
      - targets: ["shop:8000"]
