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
    static_configs:
      - targets: ["monitor:9464"]
