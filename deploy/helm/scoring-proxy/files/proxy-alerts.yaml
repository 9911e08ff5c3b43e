# A Prometheus rules file. It expects the proxy's replicas to be scraped as job="scoring-proxy".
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

      - alert: ScoringBudgetsUnavailable
        expr: min by (namespace) (scoring_proxy_disruption_available{job="scoring-proxy"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica has no current PodDisruptionBudgets, so it lets no pod be evicted.
          runbook_url: docs/operations.md#scoringbudgetsunavailable
