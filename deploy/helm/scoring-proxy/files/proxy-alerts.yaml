# A Prometheus rules file. It expects the proxy's replicas to be scraped as job="scoring-proxy".
# A Prometheus that gives its targets a `cluster` label renames ours, and label_replace undoes that.
groups:
  - name: scoring-proxy
    rules:
      - alert: ScoringProxyDown
        expr: absent(up{job="scoring-proxy"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of scoring-proxy can be scraped. Scores stay as they are.
          runbook_url: docs/operations.md#scoringproxydown

      - alert: ScoringSchedulerFailing
        expr: |
          sum by (namespace) (rate(scoring_proxy_scheduler_calls_total{job="scoring-proxy", result!~"ok|rejected"}[10m]))
            / sum by (namespace) (rate(scoring_proxy_scheduler_calls_total{job="scoring-proxy"}[10m]))
            > 0.25
          and max by (namespace) (scoring_proxy_scheduler_consecutive_failures{job="scoring-proxy"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to the scheduler fail."
          runbook_url: docs/operations.md#scoringschedulerfailing

      - alert: ScoringSchedulerSlow
        expr: max by (namespace) (scoring_proxy_scheduler_queue_wait_seconds{job="scoring-proxy"}) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The scheduler cannot keep up. A set has waited {{ $value | humanizeDuration }} for its turn.
          runbook_url: docs/operations.md#scoringschedulerslow

      - alert: ScoringSchedulerAbsurd
        expr: sum by (namespace) (increase(scoring_proxy_scheduler_absurd_answers_total{job="scoring-proxy"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The scheduler has given scores far outside 0 to 100.
          runbook_url: docs/operations.md#scoringschedulerabsurd

      - alert: ScoringPrometheusFailing
        expr: max by (namespace) (scoring_proxy_prometheus_failing_servers{job="scoring-proxy"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The proxy cannot poll a Prometheus server, so figures will pass their maxAge.
          runbook_url: docs/operations.md#scoringprometheusfailing

      - alert: ScoringFiguresOld
        expr: max by (namespace) (scoring_proxy_old_figures_clusters{job="scoring-proxy"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some clusters have no figures, or only old ones.
          runbook_url: docs/operations.md#scoringfiguresold

      # Well before the default maxAge, when the caution ends.
      - alert: ScoringFiguresDoubtful
        expr: max by (namespace) (scoring_proxy_doubtful_figures_clusters{job="scoring-proxy"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some clusters are ranked on figures that may be incomplete or out of date.
          runbook_url: docs/operations.md#scoringfiguresdoubtful

      - alert: ScoringNoClusterEligible
        expr: |
          max by (namespace) (
            scoring_proxy_clusters{job="scoring-proxy", state="excluded"} > 0
            and ignoring (state) scoring_proxy_clusters{job="scoring-proxy", state="eligible"} == 0
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Every cluster is excluded, so no work can be placed.
          runbook_url: docs/operations.md#scoringnoclustereligible

      - alert: ScoringBookingNoLongerFits
        expr: max by (namespace) (scoring_proxy_bookings_unfit{job="scoring-proxy"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some bookings no longer fit on their clusters.
          runbook_url: docs/operations.md#scoringbookingnolongerfits

      - alert: ScoringCapacityFileRejected
        expr: max by (namespace) (scoring_proxy_capacity_file_rejected{job="scoring-proxy"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The capacity file is bad, so an earlier version is in use.
          runbook_url: docs/operations.md#scoringcapacityfilerejected

      - alert: ScoringProxyCacheFull
        expr: sum by (namespace) (rate(scoring_proxy_cache_evictions_total{job="scoring-proxy"}[5m])) > 1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The cache drops rankings to make room, so the scheduler is asked more often.
          runbook_url: docs/operations.md#scoringproxycachefull

      - alert: ScoringProxyRefusingCallers
        expr: |
          sum by (namespace, caller, status) (
            rate(scoring_proxy_requests_total{job="scoring-proxy", status=~"401|413|429|UNAUTHENTICATED|RESOURCE_EXHAUSTED"}[10m])
          ) > 0
        for: 20m
        labels: {severity: info}
        annotations:
          summary: The caller {{ $labels.caller }} keeps getting {{ $labels.status }}.
          runbook_url: docs/operations.md#scoringproxyrefusingcallers

      - alert: ScoringClusterMostlyReserved
        expr: |
          max by (namespace, cluster) (
            label_replace(scoring_proxy_cluster_reserved{job="scoring-proxy"}, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 0.3
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Placements keep over 30% of {{ $labels.cluster }} reserved.
          runbook_url: docs/operations.md#scoringclustermostlyreserved

      - alert: ScoringBudgetsUnavailable
        expr: min by (namespace) (scoring_proxy_disruption_available{job="scoring-proxy"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica has no current PodDisruptionBudgets, so it lets no pod be evicted.
          runbook_url: docs/operations.md#scoringbudgetsunavailable

      # These three cover the controller too, where there is one.
      - alert: ScoringFileNotLoaded
        expr: |
          max by (namespace, job) (
            scoring_proxy_files_rejected{job="scoring-proxy"} + scoring_proxy_files_changing{job="scoring-proxy"}
            or poolboy_scoring_files_rejected{job="scoring-controller"} + poolboy_scoring_files_changing{job="scoring-controller"}
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A file of {{ $labels.job }} is bad or keeps changing, so an older version is in use."
          runbook_url: docs/operations.md#scoringfilenotloaded

      - alert: ScoringLogLinesDropped
        expr: |
          sum by (namespace, job) (
            increase(scoring_proxy_log_lines_dropped_total{job="scoring-proxy"}[10m])
            or increase(poolboy_scoring_log_lines_dropped_total{job="scoring-controller"}[10m])
          ) > 0
        labels: {severity: info}
        annotations:
          summary: "The log of {{ $labels.job }} is not being read, and lines are lost."
          runbook_url: docs/operations.md#scoringloglinesdropped

      # A single blind watch can be a change that came just between a watch and a list.
      - alert: ScoringWatchMissedChanges
        expr: |
          max by (namespace, job) (
            increase(scoring_proxy_kube_rollbacks_total{job="scoring-proxy"}[1h]) > 0
            or increase(poolboy_scoring_kube_rollbacks_total{job="scoring-controller"}[1h]) > 0
            or increase(scoring_proxy_kube_blind_watches_total{job="scoring-proxy"}[1h]) > 1.5
            or increase(poolboy_scoring_kube_blind_watches_total{job="scoring-controller"}[1h]) > 1.5
          )
        labels: {severity: warning}
        annotations:
          summary: "A Kubernetes watch of {{ $labels.job }} missed changes, which a new list has made up for."
          runbook_url: docs/operations.md#scoringwatchmissedchanges

      - alert: ScoringStateUnavailable
        expr: min by (namespace, job) (scoring_proxy_state_up{job="scoring-proxy"}) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A replica cannot use the shared state, so it refuses drains and placements.
          runbook_url: docs/operations.md#scoringstateunavailable

      - alert: ScoringStateDamaged
        expr: max by (namespace, job, document) (scoring_proxy_state_damaged{job="scoring-proxy"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The stored {{ $labels.document }} cannot be read, so changes to them are not stored."
          runbook_url: docs/operations.md#scoringstatedamaged

      - alert: ScoringStateFull
        expr: |
          sum by (namespace, job, document) (
            increase(scoring_proxy_state_dropped_records_total{job="scoring-proxy"}[10m])
          ) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "Some {{ $labels.document }} do not fit in the shared state."
          runbook_url: docs/operations.md#scoringstatefull
