# A synthetic scenario: every figure is made up. docs/simulate.md describes the fields.
name: A small cluster beside a large one
description: >-
  Synthetic, after an incident in which a cluster of 15 nodes ran out of CPU while one of 40 sat at
  30%. Labs of 30 cores are claimed through a morning, with a class of 50 on top.
compare: [go, exact, unsized, estimated, balanced]
warmUp: 48h
duration: 6h
seeds: 30
unclaimed: 168h
staleness: 5m
ramp: 10m
idlePercent: 10
clusters:
  - {name: nodes-15, cpu: {capacity: 1920, used: 600}, memory: {capacity: 7680Gi, used: 2000Gi}}
  - {name: nodes-24, cpu: {capacity: 3072, used: 900}, memory: {capacity: 12Ti, used: 3000Gi}}
  - {name: nodes-40, cpu: {capacity: 5120, used: 500}, memory: {capacity: 20Ti, used: 2000Gi}}
pools:
  - {name: lab, count: 12, size: 6}
  - {name: class, size: 80}
claims:
  - {pool: lab, perHour: 10, cpu: 30, memory: 96Gi, lifetime: 8h}
  - {pool: class, perHour: 2, cpu: 30, memory: 96Gi, lifetime: 2h}
  - {pool: class, count: 50, start: 4h, within: 5m, cpu: 30, memory: 96Gi, lifetime: 4h}
