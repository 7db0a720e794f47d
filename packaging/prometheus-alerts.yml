# Alerts for hangsnoop. List this file under rule_files; docs/metrics.md explains it.
groups:
  - name: hangsnoop
    rules:
      # Findings that are not accepted. An older watcher has only the second metric, without a severity or a
      # cause. While a watcher is down or has not scanned yet, this rule repeats its own last result for up
      # to 15 minutes, so that a restart does not page twice.
      - record: hangsnoop:open_finding:since_timestamp_seconds
        expr: |
          min without (ends, accepted) (
            hangsnoop_finding_site_since_timestamp_seconds{accepted="false"}
            or on (job, instance)
            hangsnoop_finding_since_timestamp_seconds{accepted="false"}
          )
          or
          (
            hangsnoop:open_finding:since_timestamp_seconds
            and on (job, instance) last_over_time(hangsnoop_last_scan_timestamp_seconds[15m])
            unless on (job, instance) hangsnoop_last_scan_timestamp_seconds
          )

      # The next three alerts cover every kind of finding, and share their annotations.
      - alert: HangsnoopProvenHang
        expr: time() - hangsnoop:open_finding:since_timestamp_seconds{certainty="proven", kind!="unit-abandoned"}
        labels:
          severity: '{{ or $labels.severity "critical" }}'
        annotations: &finding
          summary: |-
            {{ $program := or $labels.script $labels.program "a process" -}}
            {{ $unit := or $labels.unit "a unit" -}}
            {{ $labels.instance }}{{ if eq $labels.certainty "suspected" }} (suspected){{ end }}{{ ": " }}
            {{- if eq $labels.kind "fork-lock-leak" }}{{ $program }} has leaked the malloc locks that fork takes
            {{- else if eq $labels.kind "fork-unlock-unpaired" }}{{ $program }} has released fork's malloc locks without holding them
            {{- else if eq $labels.kind "malloc-init-race" }}{{ $program }} has a race in the initialisation of malloc
            {{- else if eq $labels.kind "inherited-lock" }}a forked child of {{ $program }} waits for a lock of its parent
            {{- else if eq $labels.kind "self-deadlock" }}{{ $program }} waits for a lock that it holds
            {{- else if eq $labels.kind "dead-owner" }}{{ $program }} waits for a lock whose owner has exited
            {{- else if eq $labels.kind "lock-cycle" }}{{ $program }} is in a deadlock
            {{- else if eq $labels.kind "stopped-holder" }}{{ $program }} is stopped or frozen while others wait for it
            {{- else if eq $labels.kind "leaked-descriptor" }}{{ $program }} was left behind with a lock or a pipe that others wait for
            {{- else if eq $labels.kind "peer-stalled" }}{{ $program }} does not take the data or connections that wait for it
            {{- else if eq $labels.kind "unanswered-prompt" }}{{ $program }} waits for an answer on a terminal
            {{- else if eq $labels.kind "kernel-stall" }}{{ $program }} is in a stall in the kernel{{ with $labels.cause }} at {{ . }}{{ end }}
            {{- else if eq $labels.kind "job-cycle" }}{{ or $labels.cause "a job" }} is in a cycle of systemd jobs{{ if $labels.program }} through {{ $program }}{{ end }}
            {{- else if eq $labels.kind "job-stalled" }}the job of {{ $unit }} makes no progress{{ if $labels.program }} in {{ $program }}{{ end }}
            {{- else if eq $labels.kind "job-dropped" }}systemd dropped the start of {{ $unit }} to break an ordering cycle
            {{- else if eq $labels.kind "unit-abandoned" }}{{ $unit }} is down, and nothing will start it
            {{- else if eq $labels.kind "restart-loop" }}{{ $unit }} dies and is restarted without end
            {{- else if eq $labels.kind "timer-starved" }}{{ $unit }} cannot fire again
            {{- else }}{{ $labels.kind }} in {{ $program }}
            {{- end }}
            {{- $named := match "^(job-stalled|job-dropped|unit-abandoned|restart-loop|timer-starved)$" $labels.kind }}
            {{- with or $labels.workload $labels.unit }}
              {{- if not (and $named (eq . $unit)) }}; it affects {{ . }}{{ end }}
            {{- end }}
          description: |-
            Kind: {{ $labels.kind }}, {{ $labels.certainty }}
            {{- with $labels.program }}
            Program: {{ . }}{{ with $labels.script }} {{ . }}{{ end }}{{ end }}
            {{- with $labels.unit }}
            Unit: {{ . }}{{ end }}
            {{- with $labels.container_name }}
            Container: {{ . }}{{ end }}
            {{- with $labels.pod_name }}
            Pod: {{ with $labels.pod_namespace }}{{ . }}/{{ end }}{{ . }}{{ end }}
            Run `hangsnoop check` on the host for the cause in full and the way out.
            {{- with or $labels.site $labels.fingerprint }}
            If it is known and can wait, add {{ . }} to the accept file.{{ else }}
            The host has too many findings to name each, and this alert stands for the rest of this kind.{{ end }}
            The runbook is in /usr/share/hangsnoop or /usr/local/share/hangsnoop.
          runbook: runbook.md#{{ $labels.kind }}

      - alert: HangsnoopUnitAbandoned
        expr: time() - hangsnoop:open_finding:since_timestamp_seconds{certainty!="risk", kind="unit-abandoned"}
        labels:
          severity: '{{ or $labels.severity "critical" }}'
        annotations: *finding

      # This is also the alert for the kinds that are never proven, such as stopped-holder and peer-stalled.
      - alert: HangsnoopSuspectedHang
        expr: time() - hangsnoop:open_finding:since_timestamp_seconds{certainty="suspected", kind!="unit-abandoned"}
        for: 15m
        labels:
          severity: '{{ or $labels.severity "warning" }}'
        annotations: *finding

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
          runbook: runbook.md#the-watcher-itself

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
          runbook: runbook.md#the-watcher-itself

      - alert: HangsnoopNoWatchers
        expr: absent(hangsnoop_build_info)
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "No host reports hangsnoop's metrics"
          description: "Check the scrape configuration."
          runbook: runbook.md#the-watcher-itself

      - alert: HangsnoopBlind
        expr: hangsnoop_blind_gaps > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "A hang could go unseen on {{ $labels.instance }}"
          description: "Run `hangsnoop doctor` there for the cause and the remedy."
          runbook: runbook.md#gaps-in-coverage
