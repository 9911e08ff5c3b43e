items:
- kind: ResourcePool
  metadata: {namespace: n, name: p}
  spec: {minAvailable: 2, preferenceScore: 3, resources: [{name: r, provider: {name: x}, template: {a: [1]}}]}
  status: {resourceHandles: [{name: sick, healthy: false}]}
- kind: ResourceHandle
  metadata: {namespace: n, name: h, generation: 3, creationTimestamp: "2026-01-01T00:00:00Z"}
  spec: {resourcePool: {name: p}, preferenceScore: 50, resources: [{provider: {name: x}}]}
  status:
    ready: true
    placements: [{clusterName: c2, name: s, namespace: t}]
    resources: [{reference: {kind: AnarchySubject, name: s}}]
    scoring: {version: 1, score: 50, previous: 40, original: 3, generation: 2, step: 2, clusters: [c2], placementsFrom: subjects, subjects: [{namespace: n, name: s}]}
- kind: ResourceHandle
  metadata: {namespace: n, name: i}
  spec: {resourcePool: {name: p}}
  status: {summary: {provision_data: {sandbox_openshift_cluster: c2}}}
- kind: AnarchySubject
  metadata: {namespace: n, name: s}
  spec: {vars: {job_vars: {sandbox_openshift_cluster: c2, more: {sandbox_openshift_cluster: c3}}}}
