# promtool test rules rules_test.yml. The worker `ill` must raise each alert, and `well` must not.
rule_files: [rules.yml]

tests:
  - name: A worker is down, and another missed one scrape
    interval: 1m
    input_series:
      - {series: 'up{job="anomaly-monitor", instance="ill"}', values: 0x30}
      - {series: 'up{job="anomaly-monitor", instance="well"}', values: 1x28 0 1}
    alert_rule_test:
      - alertname: MonitorDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor, instance: ill}
            exp_annotations: {summary: "ill does not answer."}

  - name: No target at all
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: MonitorAbsent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor}
            exp_annotations: {summary: "Prometheus knows of no monitor."}

  - name: Every worker stands by
    interval: 1m
    input_series:
      - {series: 'monitor_shards{job="anomaly-monitor", instance="ill"}', values: 0x30}
      - {series: 'monitor_shards{job="anomaly-monitor", instance="well"}', values: 1x10 0x20}
      - &ill {series: 'monitor_info{job="anomaly-monitor", instance="ill", monitor="cards"}', values: 1x400}
      - &well {series: 'monitor_info{job="anomaly-monitor", instance="well", monitor="cards"}', values: 1x400}
    alert_rule_test:
      - {alertname: MonitorHoldsNoState, eval_time: 12m, exp_alerts: []}
      - alertname: MonitorHoldsNoState
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, monitor: cards}
            exp_annotations: {summary: "No worker of cards reads its input."}

  - name: An idle worker is not stalled
    interval: 1m
    input_series:
      - {series: 'monitor_consumer_lag_messages{job="anomaly-monitor", instance="ill"}', values: 5x30}
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="ill", outcome="scored"}', values: 9x30}
      - {series: 'monitor_consumer_lag_messages{job="anomaly-monitor", instance="well"}', values: 0x30}
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="well", outcome="scored"}', values: 9x30}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorStalled
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill has messages to score and scores none."}

  - name: A worker that catches up is left alone
    interval: 1m
    input_series:
      - {series: 'monitor_consumer_lag_messages{job="anomaly-monitor", instance="ill"}', values: 20000+1000x30}
      - {series: 'monitor_consumer_lag_messages{job="anomaly-monitor", instance="well"}', values: 900000-1000x30}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorFallingBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill is behind and is not catching up."}

  - name: A loss before the first scrape counts, and an old one does not
    interval: 1m
    input_series:
      - {series: 'monitor_missed_messages_total{job="anomaly-monitor", instance="ill"}', values: _x25 7x5}
      - {series: 'monitor_missed_messages_total{job="anomaly-monitor", instance="well"}', values: 7x30}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorMissedMessages
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "Retention removed messages before ill read them."}

  - name: Redeliveries are no fault
    interval: 1m
    input_series:
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="ill", outcome="scored"}', values: 0+100x30}
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="ill", outcome="bad_time"}', values: 0+5x30}
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="well", outcome="scored"}', values: 0+100x30}
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="well", outcome="duplicate"}', values: 0+50x30}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorSetsRecordsAside
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill cannot use over 1% of its records."}

  - name: Warming up may take some hours
    interval: 1m
    input_series:
      - {series: 'monitor_warming_up{job="anomaly-monitor", instance="ill"}', values: 1x400}
      - {series: 'monitor_warming_up{job="anomaly-monitor", instance="well"}', values: 1x300 0x100}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorStillWarmingUp
        eval_time: 400m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill has given no score for six hours."}

  - name: One failed checkpoint is forgiven
    interval: 1m
    input_series:
      - {series: 'monitor_checkpoint_failures_total{job="anomaly-monitor", instance="ill"}', values: 0+60x30}
      - {series: 'monitor_checkpoint_failures_total{job="anomaly-monitor", instance="well"}', values: 0x28 1 1}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorCheckpointsFail
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill cannot write its state."}

  - name: An idle worker needs no checkpoint
    interval: 1m
    input_series:
      - {series: 'monitor_checkpoint_age_seconds{job="anomaly-monitor", instance="ill"}', values: 0+60x30}
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="ill", outcome="scored"}', values: 0+9x30}
      - {series: 'monitor_checkpoint_age_seconds{job="anomaly-monitor", instance="well"}', values: 0+60x30}
      - {series: 'monitor_events_total{job="anomaly-monitor", instance="well", outcome="scored"}', values: 9x30}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorCheckpointIsOld
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill scores events and does not save its state."}

  - name: One failed commit is forgiven
    interval: 1m
    input_series:
      - {series: 'monitor_commit_failures_total{job="anomaly-monitor", instance="ill"}', values: 0+6x30}
      - {series: 'monitor_commit_failures_total{job="anomaly-monitor", instance="well"}', values: 0x28 1 1}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorCommitsFail
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill cannot commit its offsets."}

  - name: A sink that gets everything in the end is well
    interval: 1m
    input_series:
      - {series: 'monitor_sink_backlog{job="anomaly-monitor", instance="ill", sink="slack"}', values: 3x30}
      - {series: 'monitor_sink_failures_total{job="anomaly-monitor", instance="ill", sink="slack"}', values: 0+2x30}
      - {series: 'monitor_sink_backlog{job="anomaly-monitor", instance="well", sink="slack"}', values: 0x30}
      - {series: 'monitor_sink_failures_total{job="anomaly-monitor", instance="well", sink="slack"}', values: 0+2x30}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorSinkFails
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor, instance: ill, monitor: cards, sink: slack}
            exp_annotations: {summary: "ill cannot deliver to slack."}

  - name: A lasting refusal alerts, of everything or of one item
    interval: 1m
    input_series:
      - {series: 'monitor_sink_misconfigured{job="anomaly-monitor", instance="ill", sink="slack"}', values: 0x5 1x5}
      - {series: 'monitor_sink_refused_total{job="anomaly-monitor", instance="ill", sink="slack"}', values: 0x5 1x5}
      - {series: 'monitor_sink_misconfigured{job="anomaly-monitor", instance="well", sink="slack"}', values: 1x5 0x5}
      - {series: 'monitor_sink_refused_total{job="anomaly-monitor", instance="well", sink="slack"}', values: 7x11}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorSinkMisconfigured
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor, instance: ill, monitor: cards, sink: slack}
            exp_annotations: {summary: "slack takes nothing from ill until it is mended. The log says why."}
      - alertname: MonitorSinkRefusesItems
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards, sink: slack}
            exp_annotations: {summary: "slack has refused items. They are in the dead-letter file of ill."}

  - name: The refusals of a start are well
    interval: 1m
    input_series:
      - {series: 'monitor_api_refusals_total{job="anomaly-monitor", instance="ill", status="422"}', values: 0+5x12}
      - {series: 'monitor_api_refusals_total{job="anomaly-monitor", instance="well", status="503"}', values: 0x6 90x6}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorApiRefuses
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards, status: "422"}
            exp_annotations: {summary: "ill keeps answering requests with 422."}

  - name: A bad config that is soon mended is well
    interval: 1m
    input_series:
      - {series: 'monitor_config_last_reload_successful{job="anomaly-monitor", instance="ill"}', values: 1x2 0x10}
      - {series: 'monitor_config_last_reload_successful{job="anomaly-monitor", instance="well"}', values: 1x2 0x2 1x7}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorConfigNotApplied
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "ill has refused its new config, and runs the old one. Its log says why."}

  - name: A failed refit alerts until one works, however long that takes
    interval: 1m
    input_series:
      - {series: 'monitor_refit_consecutive_failures{job="anomaly-monitor", instance="ill", detector="lof"}', values: 0x9 1x390}
      - {series: 'monitor_refit_consecutive_failures{job="anomaly-monitor", instance="well", detector="lof"}', values: 0x19 1x9 0x370}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorRefitsFail
        eval_time: 28m
        exp_alerts: &cannot_refit
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards, detector: lof}
            exp_annotations: {summary: "ill cannot refit lof. Its log says why."}
      - {alertname: MonitorRefitsFail, eval_time: 400m, exp_alerts: *cannot_refit}

  - name: The input breaks, and another worker's only falters
    interval: 1m
    input_series:
      - {series: 'monitor_input_fault{job="anomaly-monitor", instance="ill", check="source"}', values: 0x10 1x20}
      - {series: 'monitor_input_fault{job="anomaly-monitor", instance="well", check="source"}', values: 0x29 1}
      - series: 'monitor_input_fault{job="anomaly-monitor", instance="ill", check="missing", field="merchant"}'
        values: 1x30 stale
      - {series: 'monitor_input_fault{job="anomaly-monitor", instance="well", check="duplicates"}', values: _x28 1 1}
      - {series: 'monitor_event_delay_seconds{job="anomaly-monitor", instance="ill"}', values: -7200x30}
      - {series: 'monitor_event_delay_seconds{job="anomaly-monitor", instance="well"}', values: -2x30}
      - *ill
      - *well
    alert_rule_test:
      - alertname: MonitorCannotReadSource
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: anomaly-monitor, instance: ill, monitor: cards, check: source}
            exp_annotations: {summary: "ill cannot read its source. Its log says why."}
      - alertname: MonitorInputBroken
        eval_time: 30m
        exp_alerts:
          - exp_labels:
              {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards, check: missing, field: merchant}
            exp_annotations: {summary: "The input of ill fails the check missing for merchant."}
      - {alertname: MonitorInputBroken, eval_time: 32m, exp_alerts: []}
      - alertname: MonitorEventsFromTheFuture
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: anomaly-monitor, instance: ill, monitor: cards}
            exp_annotations: {summary: "The events of ill are dated ahead of its clock. Is fields.time_zone right?"}
