# Replace the source, the fields and the sink with your own. `monitor init FILE` suggests the fields.
name: payments
preset: transactions
source:
  kafka:
    bootstrap_servers: kafka:9092
    topic: transactions
    group: payments-monitor
fields:
  time: time
  id: id
  key: card
  entities: [merchant]
  values: [amount]
alerts:
  to:
    - alertmanager: http://alertmanager:9093
state:
  dir: /var/lib/monitor/state
metrics:
  listen: 0.0.0.0:9464
