# docker compose --file deploy/compose.yaml up --build, and then open http://127.0.0.1:3000
name: anomaly-monitor

x-monitor: &monitor
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.0.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 24
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  topic:
    image: apache/kafka:4.0.0
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: [--bootstrap-server, "kafka:9092", --create, --if-not-exists, --topic, transactions]
    depends_on:
      kafka: {condition: service_healthy}

  producer:
    <<: *monitor
    command: [demo, --produce, "kafka:9092", --topic, transactions, --live]
    depends_on:
      topic: {condition: service_completed_successfully}

  monitor:
    <<: *monitor
    restart: unless-stopped
    stop_grace_period: 60s # for the last checkpoint
    ports: ["127.0.0.1:9464:9464"]
    volumes:
      - ./compose/monitor.yaml:/etc/monitor/monitor.yaml:ro
      - state:/var/lib/monitor
      - key:/var/lib/monitor-key # apart, so that a copy of the state's volume gives nothing up
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/healthz')"]
      start_period: 60s
    depends_on:
      topic: {condition: service_completed_successfully}

  shop:
    <<: *monitor
    init: true
    entrypoint: [python, /etc/monitor/shop.py]
    command: ["0.0.0.0:8000"]
    volumes: ["./compose/shop.py:/etc/monitor/shop.py:ro"]

  shop-monitor:
    <<: *monitor
    restart: unless-stopped
    ports: ["127.0.0.1:9465:9465"]
    volumes:
      - ./compose/shop-monitor.yaml:/etc/monitor/monitor.yaml:ro
      - shop-state:/var/lib/monitor
      - shop-key:/var/lib/monitor-key

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager, --cluster.listen-address=]
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./compose/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  pager:
    <<: *monitor
    init: true
    entrypoint: [python, /etc/monitor/pager.py]
    command: ["0.0.0.0:8080"]
    volumes: ["./compose/pager.py:/etc/monitor/pager.py:ro"]

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      # There is no account, and so no password: whoever reaches the port may look, and nobody may change anything.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fraud.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  kafka:
  state:
  key:
  shop-state:
  shop-key:
  prometheus:
  alertmanager:
