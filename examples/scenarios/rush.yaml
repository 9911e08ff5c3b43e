# A synthetic scenario: every figure is made up. docs/simulate.md describes the fields.
name: A morning rush
description: >-
  Synthetic. 80 claims in a quarter of an hour, across 40 pools of four handles, on a fleet that is
  drawn anew for each seed.
compare: [go, exact, unsized, estimated, balanced]
warmUp: 24h
duration: 1h
seeds: 30
unclaimed: 168h
staleness: 5m
ramp: 5m
idlePercent: 10
randomFleet: {clusters: [4, 8], cpu: [256, 1024], usedPercent: [20, 55]}
pools:
  - {name: lab, count: 40, size: 4}
claims:
  - {perHour: 15, cpu: 8, memory: 32Gi, lifetime: 1h}
  - {count: 80, start: 15m, within: 15m, cpu: 8, memory: 32Gi, lifetime: 8h}
