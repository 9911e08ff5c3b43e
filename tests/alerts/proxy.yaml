# For `promtool test rules`. Each test has a spell in which the alert must stay quiet.
rule_files: [../../deploy/helm/scoring-proxy/files/proxy-alerts.yaml]
tests:
  - name: one replica is enough, and none is not
    interval: 1m
    input_series:
      - {series: 'up{job="scoring-proxy", pod="a"}', values: 0x30}
      - {series: 'up{job="scoring-proxy", pod="b"}', values: 1x10 stale}
    alert_rule_test:
      - {eval_time: 15m, alertname: ScoringProxyDown}
      - eval_time: 17m
        alertname: ScoringProxyDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No replica of scoring-proxy can be scraped. Scores stay as they are.
              runbook_url: docs/operations.md#scoringproxydown

  - name: rejected requests are the caller's fault, and an outage ends with its first good answer
    interval: 1m
    input_series:
      - series: scoring_proxy_scheduler_calls_total{job="scoring-proxy", result="rejected"}
        values: 0+10x20 200x40
      - series: scoring_proxy_scheduler_calls_total{job="scoring-proxy", result="timeout"}
        values: 0x20 10+10x19 200x20
      - series: scoring_proxy_scheduler_consecutive_failures{job="scoring-proxy"}
        values: 1x40 0x20
    alert_rule_test:
      - {eval_time: 20m, alertname: ScoringSchedulerFailing}
      - eval_time: 35m
        alertname: ScoringSchedulerFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 100% of the calls to the scheduler fail.
              runbook_url: docs/operations.md#scoringschedulerfailing
      - {eval_time: 42m, alertname: ScoringSchedulerFailing}

  - name: a queue that clears within a minute is no backlog
    interval: 1m
    input_series:
      - series: scoring_proxy_scheduler_queue_wait_seconds{job="scoring-proxy"}
        values: 45x20 120x20
    alert_rule_test:
      - {eval_time: 25m, alertname: ScoringSchedulerSlow}
      - eval_time: 35m
        alertname: ScoringSchedulerSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The scheduler cannot keep up. A set has waited 2m 0s for its turn.
              runbook_url: docs/operations.md#scoringschedulerslow

  - name: one absurd answer is enough, for a while
    interval: 1m
    input_series:
      - series: scoring_proxy_scheduler_absurd_answers_total{job="scoring-proxy"}
        values: 0x10 1x30
    alert_rule_test:
      - {eval_time: 10m, alertname: ScoringSchedulerAbsurd}
      - eval_time: 12m
        alertname: ScoringSchedulerAbsurd
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The scheduler has given scores far outside 0 to 100.
              runbook_url: docs/operations.md#scoringschedulerabsurd
      - {eval_time: 30m, alertname: ScoringSchedulerAbsurd}

  - name: a few evictions are normal
    interval: 1m
    input_series:
      - series: scoring_proxy_cache_evictions_total{job="scoring-proxy"}
        values: 0+10x40 1000+600x40
    alert_rule_test:
      - {eval_time: 40m, alertname: ScoringProxyCacheFull}
      - eval_time: 80m
        alertname: ScoringProxyCacheFull
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: The cache drops rankings to make room, so the scheduler is asked more often.
              runbook_url: docs/operations.md#scoringproxycachefull

  - name: trouble with the figures may pass in a moment, and one replica with it is enough
    interval: 1m
    input_series:
      - {series: 'scoring_proxy_prometheus_failing_servers{job="scoring-proxy", pod="a"}', values: 0x30}
      - series: scoring_proxy_prometheus_failing_servers{job="scoring-proxy", pod="b"}
        values: 1 1 0x8 1x20
      - {series: 'scoring_proxy_old_figures_clusters{job="scoring-proxy", pod="a"}', values: 0x30}
      - series: scoring_proxy_old_figures_clusters{job="scoring-proxy", pod="b"}
        values: 1 1 0x8 1x20
      - {series: 'scoring_proxy_capacity_file_rejected{job="scoring-proxy", pod="a"}', values: 0x30}
      - series: scoring_proxy_capacity_file_rejected{job="scoring-proxy", pod="b"}
        values: 1 1 0x8 1x20
    alert_rule_test:
      - {eval_time: 1m, alertname: ScoringPrometheusFailing}
      - eval_time: 20m
        alertname: ScoringPrometheusFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The proxy cannot poll a Prometheus server, so figures will pass their maxAge.
              runbook_url: docs/operations.md#scoringprometheusfailing
      - {eval_time: 1m, alertname: ScoringFiguresOld}
      - eval_time: 20m
        alertname: ScoringFiguresOld
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some clusters have no figures, or only old ones.
              runbook_url: docs/operations.md#scoringfiguresold
      - {eval_time: 1m, alertname: ScoringCapacityFileRejected}
      - eval_time: 20m
        alertname: ScoringCapacityFileRejected
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The capacity file is bad, so an earlier version is in use.
              runbook_url: docs/operations.md#scoringcapacityfilerejected

  - name: one mistyped key passes, and a caller that is refused every five minutes does not
    interval: 5m
    input_series:
      - series: scoring_proxy_requests_total{job="scoring-proxy", caller="anonymous", status="401"}
        values: 1 2x8
      - series: scoring_proxy_requests_total{job="scoring-proxy", caller="ci", status="200"}
        values: 0+9x9
      - series: scoring_proxy_requests_total{job="scoring-proxy", caller="ci", status="429"}
        values: 1x2 2+1x6
    alert_rule_test:
      - {eval_time: 26m, alertname: ScoringProxyRefusingCallers}
      - eval_time: 45m
        alertname: ScoringProxyRefusingCallers
        exp_alerts:
          - exp_labels: {severity: info, caller: ci, status: "429"}
            exp_annotations:
              summary: The caller ci keeps getting 429.
              runbook_url: docs/operations.md#scoringproxyrefusingcallers

  - name: a replica may take a moment to list the budgets, and one that loses them is too many
    interval: 1m
    input_series:
      - {series: 'scoring_proxy_disruption_available{job="scoring-proxy", pod="a"}', values: 1x30}
      - series: scoring_proxy_disruption_available{job="scoring-proxy", pod="b"}
        values: 0 0 1x8 0x20
    alert_rule_test:
      - {eval_time: 1m, alertname: ScoringBudgetsUnavailable}
      - eval_time: 20m
        alertname: ScoringBudgetsUnavailable
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A replica has no current PodDisruptionBudgets, so it lets no pod be evicted.
              runbook_url: docs/operations.md#scoringbudgetsunavailable

  - name: a file may change for a moment, but not stay bad
    interval: 1m
    input_series:
      - {series: 'scoring_proxy_files_changing{job="scoring-proxy"}', values: 1 1 0x20}
      - {series: 'scoring_proxy_files_rejected{job="scoring-proxy"}', values: 0x9 1x12}
    alert_rule_test:
      - {eval_time: 8m, alertname: ScoringFileNotLoaded}
      - eval_time: 16m
        alertname: ScoringFileNotLoaded
        exp_alerts:
          - exp_labels: {severity: warning, job: scoring-proxy}
            exp_annotations:
              summary: A file of scoring-proxy is bad or keeps changing, so an older version is in use.
              runbook_url: docs/operations.md#scoringfilenotloaded

  - name: lines that were dropped long ago are forgotten
    interval: 1m
    input_series:
      - series: poolboy_scoring_log_lines_dropped_total{job="scoring-controller"}
        values: 0 0 50x20
    alert_rule_test:
      - {eval_time: 20m, alertname: ScoringLogLinesDropped}
      - eval_time: 5m
        alertname: ScoringLogLinesDropped
        exp_alerts:
          - exp_labels: {severity: info, job: scoring-controller}
            exp_annotations:
              summary: The log of scoring-controller is not being read, and lines are lost.
              runbook_url: docs/operations.md#scoringloglinesdropped

  - name: it takes one rollback, or two blind watches
    interval: 1m
    input_series:
      - series: poolboy_scoring_kube_blind_watches_total{job="scoring-controller"}
        values: 0x69 1x9 2x9
      - {series: 'scoring_proxy_kube_rollbacks_total{job="scoring-proxy"}', values: 0x79 1x9}
    alert_rule_test:
      - {eval_time: 75m, alertname: ScoringWatchMissedChanges}
      - eval_time: 85m
        alertname: ScoringWatchMissedChanges
        exp_alerts:
          - exp_labels: {severity: warning, job: scoring-controller}
            exp_annotations:
              summary: A Kubernetes watch of scoring-controller missed changes, which a new list has made up for.
              runbook_url: docs/operations.md#scoringwatchmissedchanges
          - exp_labels: {severity: warning, job: scoring-proxy}
            exp_annotations:
              summary: A Kubernetes watch of scoring-proxy missed changes, which a new list has made up for.
              runbook_url: docs/operations.md#scoringwatchmissedchanges

  - name: one replica without the state is enough, but not for a moment
    interval: 1m
    input_series:
      - series: scoring_proxy_state_up{job="scoring-proxy", pod="a"}
        values: 1 0 0 1 1 0x10
      - series: scoring_proxy_state_up{job="scoring-proxy", pod="b"}
        values: 1x15
    alert_rule_test:
      - {eval_time: 6m, alertname: ScoringStateUnavailable}
      - eval_time: 12m
        alertname: ScoringStateUnavailable
        exp_alerts:
          - exp_labels: {severity: warning, job: scoring-proxy}
            exp_annotations:
              summary: A replica cannot use the shared state, so it refuses drains and placements.
              runbook_url: docs/operations.md#scoringstateunavailable

  - name: a document stays damaged
    interval: 1m
    input_series:
      - series: scoring_proxy_state_damaged{job="scoring-proxy", document="drains"}
        values: 0 0 1x10
    alert_rule_test:
      - {eval_time: 4m, alertname: ScoringStateDamaged}
      - eval_time: 10m
        alertname: ScoringStateDamaged
        exp_alerts:
          - exp_labels: {severity: warning, job: scoring-proxy, document: drains}
            exp_annotations:
              summary: The stored drains cannot be read, so changes to them are not stored.
              runbook_url: docs/operations.md#scoringstatedamaged

  - name: records keep being dropped
    interval: 1m
    input_series:
      - series: scoring_proxy_state_dropped_records_total{job="scoring-proxy", document="reservations"}
        values: 0+5x30
    alert_rule_test:
      - {eval_time: 10m, alertname: ScoringStateFull}
      - eval_time: 25m
        alertname: ScoringStateFull
        exp_alerts:
          - exp_labels: {severity: info, job: scoring-proxy, document: reservations}
            exp_annotations:
              summary: Some reservations do not fit in the shared state.
              runbook_url: docs/operations.md#scoringstatefull

  - name: a burst may reserve much of a cluster for one hold, but not for long
    interval: 1m
    input_series:
      - series: scoring_proxy_cluster_reserved{job="scoring-proxy", cluster="east", resource="cpu"}
        values: 0.5x10 0.1x9 0.4x40
    alert_rule_test:
      - {eval_time: 35m, alertname: ScoringClusterMostlyReserved}
      - eval_time: 55m
        alertname: ScoringClusterMostlyReserved
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east}
            exp_annotations:
              summary: Placements keep over 30% of east reserved.
              runbook_url: docs/operations.md#scoringclustermostlyreserved

  - name: the fleet's cluster is named, not the one that runs the proxy
    interval: 1m
    input_series:
      - series: scoring_proxy_cluster_reserved{job="scoring-proxy", cluster="mgmt", exported_cluster="east"}
        values: 0.4x40
    alert_rule_test:
      - eval_time: 35m
        alertname: ScoringClusterMostlyReserved
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east}
            exp_annotations:
              summary: Placements keep over 30% of east reserved.
              runbook_url: docs/operations.md#scoringclustermostlyreserved

  - name: a store's restart leaves figures in doubt for minutes, and its loss for longer
    interval: 1m
    input_series:
      - series: scoring_proxy_doubtful_figures_clusters{job="scoring-proxy"}
        values: 2x7 0 2x20
    alert_rule_test:
      - {eval_time: 15m, alertname: ScoringFiguresDoubtful}
      - eval_time: 20m
        alertname: ScoringFiguresDoubtful
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some clusters are ranked on figures that may be incomplete or out of date.
              runbook_url: docs/operations.md#scoringfiguresdoubtful

  - name: one eligible cluster is enough, and a proxy with no clusters excludes none
    interval: 1m
    input_series:
      - series: scoring_proxy_clusters{job="scoring-proxy", state="eligible"}
        values: 0x9 1x9 0x9
      - series: scoring_proxy_clusters{job="scoring-proxy", state="excluded"}
        values: 0x9 4x9 5x9
    alert_rule_test:
      - {eval_time: 9m, alertname: ScoringNoClusterEligible}
      - {eval_time: 19m, alertname: ScoringNoClusterEligible}
      - eval_time: 26m
        alertname: ScoringNoClusterEligible
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Every cluster is excluded, so no work can be placed.
              runbook_url: docs/operations.md#scoringnoclustereligible

  - name: a booking can outlast a short peak of load
    interval: 1m
    input_series:
      - series: scoring_proxy_bookings_unfit{job="scoring-proxy"}
        values: 1x5 0x3 1x20
    alert_rule_test:
      - {eval_time: 15m, alertname: ScoringBookingNoLongerFits}
      - eval_time: 21m
        alertname: ScoringBookingNoLongerFits
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some bookings no longer fit on their clusters.
              runbook_url: docs/operations.md#scoringbookingnolongerfits
