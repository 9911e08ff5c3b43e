# A made-up fleet for the built-in scheduler:
#
#     scoring-proxy --capacity-file examples/capacity.yaml
#
# Amounts are Kubernetes quantities. The proxy picks up a change to this file while it runs.
# docs/connect-prometheus.md shows how to take the figures from Prometheus instead.
clusters:
  - name: ocpv05
    cpu: {capacity: 512, used: 215}
    memory: {capacity: 2Ti, used: 900Gi}
  - name: ocpv06
    cpu: {capacity: 768, used: 140500m}
    memory: {capacity: 3Ti, used: 700Gi}
  - name: ocpv08
    cpu: {capacity: 384, used: 230}
    memory: {capacity: 1536Gi, used: 810Gi}
  - name: ocpv09
    cpu: {capacity: 512, used: 190}
    memory: {capacity: 2Ti, used: 820Gi}
    maintenance: true
    reason: upgrade in progress
  - name: ocpv10
    cpu: {capacity: 256, used: 205}
    memory: {capacity: 1Ti, used: 880Gi}
