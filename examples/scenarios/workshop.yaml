# A synthetic scenario: every figure is made up. docs/simulate.md describes the fields.
name: A workshop
description: >-
  Synthetic. On top of light everyday use, 60 students claim a lab within two minutes, from a pool
  of 80 that serves everyday claims too.
warmUp: 24h
duration: 8h
seeds: 30
unclaimed: 168h
clusters:
  - {name: large-a, cpu: {capacity: 1024, used: 330}, memory: {capacity: 4Ti, used: 1400Gi}}
  - {name: large-b, cpu: {capacity: 1024, used: 460}, memory: {capacity: 4Ti, used: 1700Gi}}
  - {name: medium-a, cpu: {capacity: 768, used: 230}, memory: {capacity: 3Ti, used: 950Gi}}
  - {name: medium-b, cpu: {capacity: 640, used: 320}, memory: {capacity: 2560Gi, used: 1200Gi}}
  - {name: small-a, cpu: {capacity: 512, used: 180}, memory: {capacity: 2Ti, used: 760Gi}}
  - {name: small-b, cpu: {capacity: 384, used: 170}, memory: {capacity: 1536Gi, used: 640Gi}}
pools:
  - {name: lab, count: 10, size: 6}
  - {name: workshop, size: 80}
claims:
  - {pool: lab, perHour: 15, cpu: 6, memory: 24Gi, lifetime: 4h}
  - {pool: workshop, perHour: 2, cpu: 10, memory: 40Gi, lifetime: 1h}
  - {pool: workshop, count: 60, start: 2h, within: 2m, cpu: 10, memory: 40Gi, lifetime: 4h}
