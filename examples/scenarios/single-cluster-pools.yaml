# A synthetic scenario: every figure is made up. docs/simulate.md describes the fields.
name: Single-cluster pools
description: >-
  Synthetic. Each of five catalog items has a pool on every cluster, and a claim matches all six.
  Ranked alone, every pool's only cluster gets the top score.
warmUp: 24h
duration: 48h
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
  - {name: ansible, provider: ansible, count: 6, size: 4, pinned: true}
  - {name: database, provider: database, count: 6, size: 4, pinned: true}
  - {name: gitops, provider: gitops, count: 6, size: 4, pinned: true}
  - {name: pipelines, provider: pipelines, count: 6, size: 4, pinned: true}
  - {name: virtualization, provider: virtualization, count: 6, size: 4, pinned: true}
claims:
  - {perHour: 30, cpu: 6, memory: 24Gi, lifetime: 4h}
