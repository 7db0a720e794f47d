# For `promtool test rules`. A sample a minute.
rule_files: [../../packaging/prometheus-alerts.yml]
tests:
  - name: each kind of finding has its alert, and accepted ones and risks have none
    interval: 1m
    input_series:
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="hung",kind="job-cycle",certainty="proven",unit="b.service",ends="never",accepted="false"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="down",kind="unit-abandoned",certainty="proven",unit="b.service",ends="never",accepted="false"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="slow",kind="job-cycle",certainty="suspected",unit="b.service",ends="never",accepted="false"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="known",kind="job-cycle",certainty="proven",unit="b.service",ends="never",accepted="true"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="known",kind="unit-abandoned",certainty="proven",unit="b.service",ends="never",accepted="true"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="risky",kind="unit-abandoned",certainty="risk",unit="b.service",ends="never",accepted="false"}'
        values: 0x20
    promql_expr_test:
      - eval_time: 1m
        expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing", alertname!="HangsnoopNoWatchers"})
        exp_samples:
          - {labels: '{alertname="HangsnoopProvenHang",instance="hung"}', value: 1}
          - {labels: '{alertname="HangsnoopUnitAbandoned",instance="down"}', value: 1}
      - eval_time: 17m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HangsnoopProvenHang",instance="hung"}', value: 1}
          - {labels: '{alertname="HangsnoopUnitAbandoned",instance="down"}', value: 1}
          - {labels: '{alertname="HangsnoopSuspectedHang",instance="slow"}', value: 1}
  - name: a wait behind one process warns only once it has lasted
    interval: 1m
    input_series:
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="stopped-holder",kind="stopped-holder",certainty="suspected",ends="never",accepted="false"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="leaked-descriptor",kind="leaked-descriptor",certainty="suspected",ends="never",accepted="false"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="peer-stalled",kind="peer-stalled",certainty="suspected",ends="never",accepted="false"}'
        values: 0x20
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="unanswered-prompt",kind="unanswered-prompt",certainty="suspected",ends="never",accepted="false"}'
        values: 0x20
    promql_expr_test:
      - eval_time: 14m
        expr: *firing
        exp_samples: []
      - eval_time: 17m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HangsnoopSuspectedHang",instance="stopped-holder"}', value: 1}
          - {labels: '{alertname="HangsnoopSuspectedHang",instance="leaked-descriptor"}', value: 1}
          - {labels: '{alertname="HangsnoopSuspectedHang",instance="peer-stalled"}', value: 1}
          - {labels: '{alertname="HangsnoopSuspectedHang",instance="unanswered-prompt"}', value: 1}
  - name: a restart neither ends an open alert nor brings back a resolved one
    interval: 1m
    input_series:
      - series: 'hangsnoop_finding_since_timestamp_seconds{job="hangsnoop",instance="a",kind="job-cycle",certainty="proven",unit="b.service",ends="never",accepted="false"}'
        values: 0 0 stale _ 0 0 stale
      - series: 'hangsnoop_findings{job="hangsnoop",instance="a",kind="job-cycle",certainty="proven"}'
        values: 1 1 stale _ 1 1 0 0 stale
      - series: 'hangsnoop_last_scan_timestamp_seconds{job="hangsnoop",instance="a"}'
        values: 0 60 stale _ 240 300 360 420 stale
    promql_expr_test:
      - eval_time: 3m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HangsnoopProvenHang",instance="a"}', value: 1}
      - eval_time: 6m
        expr: *firing
        exp_samples: []
      - eval_time: 9m
        expr: *firing
        exp_samples: []
  - name: a watcher that is dead, stale or blind
    interval: 1m
    input_series:
      - series: 'up{job="hangsnoop",instance="dead"}'
        values: 0x15
      - series: 'up{job="node",instance="file-gone"}'
        values: 1x15
      - series: 'hangsnoop_build_info{job="node",instance="file-gone"}'
        values: 1 stale
      - series: 'up{job="node",instance="unrelated"}'
        values: 0x15
      - series: 'hangsnoop_last_scan_timestamp_seconds{job="hangsnoop",instance="frozen"}'
        values: 0x15
      - series: 'hangsnoop_build_info{job="hangsnoop",instance="never-scanned"}'
        values: 1x15
      - series: 'hangsnoop_blind_gaps{job="hangsnoop",instance="blind"}'
        values: 1x15
      - series: 'up{job="hangsnoop",instance="fine"}'
        values: 1x15
      - series: 'hangsnoop_build_info{job="hangsnoop",instance="fine"}'
        values: 1x15
      - series: 'hangsnoop_blind_gaps{job="hangsnoop",instance="fine"}'
        values: 0x15
      - series: 'hangsnoop_last_scan_timestamp_seconds{job="hangsnoop",instance="fine"}'
        values: 0+60x15
    promql_expr_test:
      - eval_time: 0m
        expr: *firing
        exp_samples: []
      - eval_time: 12m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="HangsnoopWatcherDown",instance="dead"}', value: 1}
          - {labels: '{alertname="HangsnoopWatcherDown",instance="file-gone"}', value: 1}
          - {labels: '{alertname="HangsnoopWatcherStale",instance="frozen"}', value: 1}
          - {labels: '{alertname="HangsnoopWatcherStale",instance="never-scanned"}', value: 1}
          - {labels: '{alertname="HangsnoopBlind",instance="blind"}', value: 1}
  - name: no watcher at all
    promql_expr_test:
      - eval_time: 11m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="HangsnoopNoWatchers"}', value: 1}
