# The monitor's own health. What it finds in the events goes straight to its sinks.
groups:
  - name: anomaly-monitor
    rules:
      - alert: MonitorDown
        expr: up{job="anomaly-monitor"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: MonitorAbsent
        expr: absent(up{job="anomaly-monitor"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Prometheus knows of no monitor."

      - alert: MonitorHoldsNoState
        expr: >-
          sum by (monitor) (monitor_shards
          * on (job, instance) group_left (monitor) monitor_info) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.monitor }} reads its input."

      - alert: MonitorStalled
        expr: >-
          (monitor_consumer_lag_messages > 0
          and on (job, instance) sum by (job, instance) (rate(monitor_events_total[5m])) == 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has messages to score and scores none."

      - alert: MonitorFallingBehind
        expr: >-
          (monitor_consumer_lag_messages > 10000 and deriv(monitor_consumer_lag_messages[10m]) >= 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is behind and is not catching up."

      - alert: MonitorMissedMessages
        expr: >-
          (increase(monitor_missed_messages_total[15m]) > 0
          or monitor_missed_messages_total > 0 unless monitor_missed_messages_total offset 15m)
          * on (job, instance) group_left (monitor) monitor_info
        labels: {severity: critical}
        annotations:
          summary: "Retention removed messages before {{ $labels.instance }} read them."

      - alert: MonitorSetsRecordsAside
        expr: >-
          (sum by (job, instance) (rate(monitor_events_total{outcome!~"scored|duplicate|tombstone"}[10m]))
          / sum by (job, instance) (rate(monitor_events_total[10m])) > 0.01)
          * on (job, instance) group_left (monitor) monitor_info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use over 1% of its records."

      # The monitor also tells its own sinks of these, unless they are cut off with its source.
      - alert: MonitorCannotReadSource
        expr: >-
          (monitor_input_fault{check="source"} == 1)
          * on (job, instance) group_left (monitor) monitor_info
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its source. Its log says why."

      - alert: MonitorInputBroken
        expr: >-
          (monitor_input_fault{check!="source"} == 1)
          * on (job, instance) group_left (monitor) monitor_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The input of {{ $labels.instance }} fails the check {{ $labels.check }}{{ with $labels.field }} for {{ . }}{{ end }}."

      # When every event is ahead, the monitor takes it for a pause, since it goes by event time alone.
      - alert: MonitorEventsFromTheFuture
        expr: >-
          (monitor_event_delay_seconds < -600)
          * on (job, instance) group_left (monitor) monitor_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The events of {{ $labels.instance }} are dated ahead of its clock. Is fields.time_zone right?"

      - alert: MonitorStillWarmingUp
        expr: >-
          (monitor_warming_up == 1)
          * on (job, instance) group_left (monitor) monitor_info
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has given no score for six hours."

      - alert: MonitorCheckpointsFail
        expr: >-
          (increase(monitor_checkpoint_failures_total[2m]) > 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its state."

      - alert: MonitorCheckpointIsOld
        expr: >-
          (monitor_checkpoint_age_seconds > 600
          and on (job, instance) sum by (job, instance) (rate(monitor_events_total[2m])) > 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} scores events and does not save its state."

      - alert: MonitorCommitsFail
        expr: >-
          (increase(monitor_commit_failures_total[5m]) > 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot commit its offsets."

      - alert: MonitorSinkFails
        expr: >-
          (monitor_sink_backlog > 0 and increase(monitor_sink_failures_total[5m]) > 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver to {{ $labels.sink }}."

      - alert: MonitorSinkMisconfigured
        expr: >-
          (monitor_sink_misconfigured == 1)
          * on (job, instance) group_left (monitor) monitor_info
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.sink }} takes nothing from {{ $labels.instance }} until it is mended. The log says why."

      - alert: MonitorSinkRefusesItems
        expr: >-
          (increase(monitor_sink_refused_total[15m]) > 0)
          * on (job, instance) group_left (monitor) monitor_info
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.sink }} has refused items. They are in the dead-letter file of {{ $labels.instance }}."

      # A refused event is not set aside, so no other rule sees it.
      - alert: MonitorApiRefuses
        expr: >-
          (rate(monitor_api_refusals_total{status=~"422|503"}[2m]) > 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering requests with {{ $labels.status }}."

      - alert: MonitorConfigNotApplied
        expr: >-
          (monitor_config_last_reload_successful == 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused its new config, and runs the old one. Its log says why."

      # Refits can be days apart, so this watches how the last one ended, and not a rate.
      - alert: MonitorRefitsFail
        expr: >-
          (monitor_refit_consecutive_failures > 0)
          * on (job, instance) group_left (monitor) monitor_info
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot refit {{ $labels.detector }}. Its log says why."
