name: <script>
description: Every field.
warmUp: 10m
duration: 30m
staleness: 2m
provisioning: 3m
unclaimed: 15m
refill: best
overloadPercent: 50
seeds: 2
clusters:
- {name: a, cpu: {capacity: 10, used: 1}, memory: {capacity: 8Gi, used: 1Gi}}
- {name: b, cpu: {capacity: 20, used: 9}, memory: {capacity: 8Gi, used: 2Gi}}
pools:
- {name: p, count: 2, size: 2, pinned: true, provider: x, template: t, score: 5}
- {name: q, size: 3, clusters: [a, b], provisioning: 1m, unclaimed: 0}
claims:
- {perHour: 12, cpu: 500m, memory: 1Gi, lifetime: 10m}
- {pool: q, count: 5, start: 5m, within: 1m, cpu: 1, memory: 0, lifetime: 5m}
maintenance:
- {cluster: a, start: 10m, duration: 1h}
