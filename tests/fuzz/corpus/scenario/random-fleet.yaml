duration: 10m
staleness: 2m
ramp: 3m
idlePercent: 10
formula: stretched
refill: place
compare: [go, balanced]
randomFleet: {clusters: [1, 3], cpu: [10, 100], usedPercent: [0, 90]}
pools: [{name: p, size: 2, count: 3, pinned: true}]
claims: [{count: 8, cpu: 2, memory: 1Gi, lifetime: 4m}]
maintenance: [{cluster: c003, start: 1m, duration: 5m}]
