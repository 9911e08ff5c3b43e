# A synthetic scenario: every figure is made up. docs/simulate.md describes the fields.
name: A burst on a fresh pool
description: >-
  Synthetic. 60 claims in two minutes, from a pool of 90 that was just filled, with figures 5 minutes
  old. This is the best case for scores; used-pool.yaml is the usual one.
compare: [exact, balanced]
duration: 1h
seeds: 30
unclaimed: 168h
staleness: 5m
clusters:
  - {name: a, cpu: {capacity: 900, used: 378}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: b, cpu: {capacity: 700, used: 210}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: c, cpu: {capacity: 700, used: 385}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: d, cpu: {capacity: 450, used: 157}, memory: {capacity: 9Ti, used: 1Gi}}
  - {name: e, cpu: {capacity: 300, used: 84}, memory: {capacity: 9Ti, used: 1Gi}}
pools: [{name: p, size: 90}]
claims: [{count: 60, start: 10m, within: 2m, cpu: 9, memory: 1Gi, lifetime: 8h}]
