# Watches the demo's card stream.
name: demo
preset: transactions
source:
  kafka:
    bootstrap_servers: kafka:9092
    topic: transactions
    group: demo-monitor
fields:
  time: time
  id: id
  key: card
  entities: [merchant]
  values: [amount]
  categories: [category]
buckets:
  every: 1h # the demo's clock runs at a day in about half a minute
alerts:
  to:
    - alertmanager: http://alertmanager:9093
state:
  dir: state
metrics:
  listen: 0.0.0.0:9464
