apiVersion: v2
name: scoring-proxy
description: Capacity-aware scores for Poolboy's ResourceHandles
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [poolboy, scheduling, capacity]
