# Alerts for hangsnoop. List this file under rule_files; docs/metrics.md explains it.
groups:
  - name: hangsnoop
    rules:
      # Findings that are not accepted. While a watcher is down or has not scanned yet, those that it
      # last had open stay open for up to 15 minutes, so that a restart does not page twice.
      - record: hangsnoop:open_finding:since_timestamp_seconds
        expr: |
          min without (ends, accepted) (
            hangsnoop_finding_since_timestamp_seconds{accepted="false"}
            or
            (
              last_over_time(hangsnoop_finding_since_timestamp_seconds{accepted="false"}[15m])
              and on (job, instance, kind, certainty) last_over_time(hangsnoop_findings[15m]) > 0
              unless on (job, instance) hangsnoop_last_scan_timestamp_seconds
            )
          )

      - alert: HangsnoopProvenHang
        expr: time() - hangsnoop:open_finding:since_timestamp_seconds{certainty="proven", kind!="unit-abandoned"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kind }} on {{ $labels.instance }}{{ with $labels.unit }} holds up {{ . }}{{ end }}"
          description: "Run `hangsnoop check` there for the cause and the way out."

      - alert: HangsnoopUnitAbandoned
        expr: time() - hangsnoop:open_finding:since_timestamp_seconds{certainty!="risk", kind="unit-abandoned"}
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.unit }} on {{ $labels.instance }} is down, and nothing will start it"
          description: "Run `hangsnoop check` there for the cause and the way out."

      # This is also the alert for the kinds that are never proven, such as stopped-holder and peer-stalled.
      - alert: HangsnoopSuspectedHang
        expr: time() - hangsnoop:open_finding:since_timestamp_seconds{certainty="suspected", kind!="unit-abandoned"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kind }} is suspected on {{ $labels.instance }}{{ with $labels.unit }}, and holds up {{ . }}{{ end }}"
          description: "Run `hangsnoop why` there to see who waits for whom, what is known and what is a guess."

      # A target should have a watcher if its job is named hangsnoop, or if it had one in the last day.
      - alert: HangsnoopWatcherDown
        expr: |
          (up{job="hangsnoop"} or (up and on (job, instance) last_over_time(hangsnoop_build_info[1d])))
          unless on (job, instance) hangsnoop_build_info
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Nothing watches for hangs on {{ $labels.instance }}"
          description: "See `systemctl status hangsnoop` there."

      - alert: HangsnoopWatcherStale
        expr: |
          time() - hangsnoop_last_scan_timestamp_seconds > 180
          or
          max without (version) (hangsnoop_build_info unless on (job, instance) hangsnoop_last_scan_timestamp_seconds)
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "hangsnoop on {{ $labels.instance }} finishes no scans"
          description: "Its metrics are old. See `journalctl -u hangsnoop` there."

      - alert: HangsnoopNoWatchers
        expr: absent(hangsnoop_build_info)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "No host reports hangsnoop's metrics"
          description: "Check the scrape configuration."

      - alert: HangsnoopBlind
        expr: hangsnoop_blind_gaps > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A hang could go unseen on {{ $labels.instance }}"
          description: "Run `hangsnoop doctor` there for the cause and the remedy."
