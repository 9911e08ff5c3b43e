# A synthetic scenario: every figure is made up. docs/simulate.md describes the fields.
name: Seats that start later
description: >-
  Synthetic. 50 seats are claimed from a pool over half an hour, and stay stopped until their class.
  Just before, a workshop makes 25 handles on demand, all on cluster b.
compare: [go, exact, unsized, estimated, balanced]
warmUp: 24h
duration: 5h
seeds: 30
unclaimed: 168h
staleness: 2m
ramp: 5m
clusters:
  - {name: a, cpu: {capacity: 900, used: 378}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: b, cpu: {capacity: 700, used: 210}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: c, cpu: {capacity: 700, used: 385}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: d, cpu: {capacity: 450, used: 157}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: e, cpu: {capacity: 300, used: 84}, memory: {capacity: 9Ti, used: 1Gi}}
pools:
  - {name: lab, size: 90}
  - {name: workshop, size: 1, clusters: [b]}
claims:
  - {pool: lab, perHour: 2, cpu: 9, memory: 1Gi, lifetime: 2h}
  - {pool: workshop, onDemand: true, count: 25, within: 12m, stoppedUntil: 4h, cpu: 9, memory: 1Gi, lifetime: 8h}
  - {pool: lab, count: 50, start: 20m, within: 30m, stoppedUntil: 4h, cpu: 9, memory: 1Gi, lifetime: 8h}
