# A synthetic scenario: every figure is made up. docs/simulate.md describes the fields.
name: Placing new work
description: >-
  Synthetic. Nothing waits in a pool, so each claim makes a new environment, which carries its whole
  load at once. They come in bursts, on a fleet that is drawn anew for each seed.
compare: [best, sandbox, two-choices, place]
warmUp: 4h
duration: 8h
seeds: 30
unclaimed: 168h
staleness: 5m
idlePercent: 100
provisioning: 0
randomFleet: {clusters: [6, 10], cpu: [256, 1536], usedPercent: [15, 45]}
pools:
  - {name: small, size: 1}
  - {name: large, size: 1}
claims:
  - {pool: small, perHour: 30, cpu: 4, memory: 16Gi, lifetime: 3h}
  - {pool: large, count: 40, start: 1h, within: 2m, cpu: 16, memory: 64Gi, lifetime: 3h}
  - {pool: large, count: 60, start: 3h, within: 4m, cpu: 16, memory: 64Gi, lifetime: 3h}
  - {pool: small, count: 150, start: 6h, within: 10m, cpu: 4, memory: 16Gi, lifetime: 2h}
