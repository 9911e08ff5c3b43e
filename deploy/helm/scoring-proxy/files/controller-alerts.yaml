# A Prometheus rules file. It expects the controller's replicas to be scraped as
# job="scoring-controller", which also tells them from poolboy-scoring, whose metrics they share.
groups:
  - name: scoring-controller
    rules:
      - alert: ScoringControllerNoLeader
        expr: absent(poolboy_scoring_leader{job="scoring-controller"} == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No replica of scoring-controller is scoring handles.
          runbook_url: docs/operations.md#scoringcontrollernoleader

      - alert: ScoringControllerCannotWatch
        expr: max by (namespace) (poolboy_scoring_api_up{job="scoring-controller"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The controller cannot list or watch pools and handles.
          runbook_url: docs/operations.md#scoringcontrollercannotwatch

      # A former leader keeps its last count.
      - alert: ScoringControllerNoRankings
        expr: |
          max by (namespace) (
            poolboy_scoring_scheduler_consecutive_failures{job="scoring-controller"}
            and poolboy_scoring_leader{job="scoring-controller"} == 1
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The controller gets no rankings from the proxy. Scores stay as they are.
          runbook_url: docs/operations.md#scoringcontrollernorankings

      # Conflicts are left out: they are how a handle that was just bound is protected.
      - alert: ScoringControllerWritesFailing
        expr: |
          sum by (namespace) (rate(poolboy_scoring_api_writes_total{job="scoring-controller", result=~"error|throttled"}[10m]))
            / sum by (namespace) (rate(poolboy_scoring_api_writes_total{job="scoring-controller"}[10m]))
            > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the patches to handles fail."
          runbook_url: docs/operations.md#scoringcontrollerwritesfailing

      - alert: ScoringControllerBehind
        expr: max by (namespace) (poolboy_scoring_pending_writes{job="scoring-controller"}) > 100
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} handles wait to be patched."
          runbook_url: docs/operations.md#scoringcontrollerbehind

      - alert: ScoringControllerChangeOverdue
        expr: max by (namespace) (poolboy_scoring_oldest_due_change_seconds{job="scoring-controller"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A change of score has waited for {{ $value | humanizeDuration }}.
          runbook_url: docs/operations.md#scoringcontrollerchangeoverdue

      - alert: ScoringControllerRankingOld
        expr: max by (namespace) (poolboy_scoring_oldest_ranking_seconds{job="scoring-controller"}) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Some scores rest on a ranking that is {{ $value | humanizeDuration }} old.
          runbook_url: docs/operations.md#scoringcontrollerrankingold

      - alert: ScoringControllerBadAnswers
        expr: |
          sum by (namespace, result) (
            increase(poolboy_scoring_answers_total{job="scoring-controller", result!="trusted"}[15m])
          ) > 0
        for: 1m
        labels: {severity: info}
        annotations:
          summary: The controller held back an answer of the scheduler as {{ $labels.result }}.
          runbook_url: docs/operations.md#scoringcontrollerbadanswers

      - alert: ScoringBoundOnDrainedCluster
        expr: sum by (namespace) (increase(poolboy_scoring_drained_binds_total{job="scoring-controller"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Poolboy has bound a claim to a handle on a drained cluster.
          runbook_url: docs/operations.md#scoringboundondrainedcluster

      # A Prometheus that gives its targets a `cluster` label renames ours, and label_replace undoes that.
      - alert: ScoringPoolExposed
        expr: |
          max by (namespace, pool, cluster) (
            label_replace(poolboy_scoring_pool_exposure{job="scoring-controller"}, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Claiming all of {{ $labels.pool }} would take {{ $labels.cluster }} past its limit.
          runbook_url: docs/operations.md#scoringpoolexposed
