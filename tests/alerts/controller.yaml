# For `promtool test rules`. Each test has a spell in which the alert must stay quiet.
rule_files: [../../deploy/helm/scoring-proxy/files/controller-alerts.yaml]
tests:
  - name: a change of leader is quiet, and standbys alone are not
    interval: 1m
    input_series:
      - {series: 'poolboy_scoring_leader{job="scoring-controller", pod="a"}', values: 1x5 0x30}
      - series: poolboy_scoring_leader{job="scoring-controller", pod="b"}
        values: 0x7 1x10 stale
    alert_rule_test:
      - {eval_time: 7m, alertname: ScoringControllerNoLeader}
      - {eval_time: 15m, alertname: ScoringControllerNoLeader}
      - eval_time: 30m
        alertname: ScoringControllerNoLeader
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No replica of scoring-controller is scoring handles.
              runbook_url: docs/operations.md#scoringcontrollernoleader

  - name: a restart of the API server is quiet
    interval: 1m
    input_series:
      - {series: 'poolboy_scoring_api_up{job="scoring-controller"}', values: 1 0x2 1x5 0x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: ScoringControllerCannotWatch}
      - eval_time: 18m
        alertname: ScoringControllerCannotWatch
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The controller cannot list or watch pools and handles.
              runbook_url: docs/operations.md#scoringcontrollercannotwatch

  - name: only the leader's failures count
    interval: 1m
    input_series:
      - {series: 'poolboy_scoring_leader{job="scoring-controller", pod="a"}', values: 0x40}
      - {series: 'poolboy_scoring_leader{job="scoring-controller", pod="b"}', values: 1x40}
      - series: poolboy_scoring_scheduler_consecutive_failures{job="scoring-controller", pod="a"}
        values: 7x40
      - series: poolboy_scoring_scheduler_consecutive_failures{job="scoring-controller", pod="b"}
        values: 0x20 1+2x20
    alert_rule_test:
      - {eval_time: 25m, alertname: ScoringControllerNoRankings}
      - eval_time: 35m
        alertname: ScoringControllerNoRankings
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The controller gets no rankings from the proxy. Scores stay as they are.
              runbook_url: docs/operations.md#scoringcontrollernorankings

  - name: conflicts are not failures
    interval: 1m
    input_series:
      - series: poolboy_scoring_api_writes_total{job="scoring-controller", result="conflict"}
        values: 0+10x60
      - series: poolboy_scoring_api_writes_total{job="scoring-controller", result="error"}
        values: 0x30 10+10x30
    alert_rule_test:
      - {eval_time: 30m, alertname: ScoringControllerWritesFailing}
      - eval_time: 55m
        alertname: ScoringControllerWritesFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 50% of the patches to handles fail.
              runbook_url: docs/operations.md#scoringcontrollerwritesfailing

  - name: the first pass over a large fleet is not a backlog
    interval: 1m
    input_series:
      - series: poolboy_scoring_pending_writes{job="scoring-controller"}
        values: 10000-1000x10 500x40
    alert_rule_test:
      - {eval_time: 9m, alertname: ScoringControllerBehind}
      - eval_time: 45m
        alertname: ScoringControllerBehind
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: 500 handles wait to be patched.
              runbook_url: docs/operations.md#scoringcontrollerbehind

  - name: one change is stuck, and one ranking ages
    interval: 1m
    input_series:
      - series: poolboy_scoring_oldest_due_change_seconds{job="scoring-controller"}
        values: 0+60x30
      - series: poolboy_scoring_oldest_ranking_seconds{job="scoring-controller"}
        values: 0+60x30
    alert_rule_test:
      - {eval_time: 14m, alertname: ScoringControllerChangeOverdue}
      - {eval_time: 19m, alertname: ScoringControllerRankingOld}
      - eval_time: 20m
        alertname: ScoringControllerChangeOverdue
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A change of score has waited for 20m 0s.
              runbook_url: docs/operations.md#scoringcontrollerchangeoverdue
      - eval_time: 25m
        alertname: ScoringControllerRankingOld
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Some scores rest on a ranking that is 25m 0s old.
              runbook_url: docs/operations.md#scoringcontrollerrankingold

  - name: a single bad answer is reported for a while
    interval: 1m
    input_series:
      - series: poolboy_scoring_answers_total{job="scoring-controller", result="trusted"}
        values: 0+2x40
      - series: poolboy_scoring_answers_total{job="scoring-controller", result="absurd"}
        values: 0x10 1x30
    alert_rule_test:
      - {eval_time: 9m, alertname: ScoringControllerBadAnswers}
      - eval_time: 15m
        alertname: ScoringControllerBadAnswers
        exp_alerts:
          - exp_labels: {severity: info, result: absurd}
            exp_annotations:
              summary: The controller held back an answer of the scheduler as absurd.
              runbook_url: docs/operations.md#scoringcontrollerbadanswers
      - {eval_time: 35m, alertname: ScoringControllerBadAnswers}

  - name: a single bind on a drained cluster is reported for a while
    interval: 1m
    input_series:
      - series: poolboy_scoring_drained_binds_total{job="scoring-controller"}
        values: 0x10 1x40
    alert_rule_test:
      - {eval_time: 9m, alertname: ScoringBoundOnDrainedCluster}
      - eval_time: 12m
        alertname: ScoringBoundOnDrainedCluster
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Poolboy has bound a claim to a handle on a drained cluster.
              runbook_url: docs/operations.md#scoringboundondrainedcluster
      - {eval_time: 45m, alertname: ScoringBoundOnDrainedCluster}

  - name: a pool may reach a limit but not pass it, and the fleet's cluster is named
    interval: 1m
    input_series:
      - series: poolboy_scoring_pool_exposure{job="scoring-controller", pool="poolboy/lab", cluster="mgmt", exported_cluster="east"}
        values: 1x39 1.2x40
    alert_rule_test:
      - {eval_time: 39m, alertname: ScoringPoolExposed}
      - eval_time: 75m
        alertname: ScoringPoolExposed
        exp_alerts:
          - exp_labels: {severity: warning, pool: poolboy/lab, cluster: east}
            exp_annotations:
              summary: Claiming all of poolboy/lab would take east past its limit.
              runbook_url: docs/operations.md#scoringpoolexposed
