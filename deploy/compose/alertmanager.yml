route:
  receiver: pager
  group_by: [alertname, monitor, severity]
  group_wait: 5s
  group_interval: 1m

receivers:
  - name: pager
    webhook_configs:
      - url: http://pager:8080/
