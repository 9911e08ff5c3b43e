# A made-up fleet on the clusters of capacity.yaml, as this would print it:
#
#     kubectl get resourcepools,resourcehandles,anarchysubjects -A -o yaml
apiVersion: v1
kind: List
items:
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourcePool
    metadata:
      name: openshift-lab
      namespace: poolboy
    spec:
      minAvailable: 3
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: openshift-lab
            namespace: poolboy
    status:
      resourceHandles:
        - {name: guid-4hq7x, healthy: true, ready: true}
        - {name: guid-9tz2m, healthy: true, ready: true}
        - {name: guid-c6w8r, healthy: true, ready: true}
        - {name: guid-p8d4v, healthy: false, ready: false}

  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourcePool
    metadata:
      name: own-cluster
      namespace: poolboy
    spec:
      minAvailable: 1
      preferenceScore: 10
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: own-cluster
            namespace: poolboy
    status:
      resourceHandles:
        - {name: guid-f2s9j, healthy: true, ready: true}

  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourcePool
    metadata:
      name: cloud-vm
      namespace: poolboy
    spec:
      minAvailable: 2
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: cloud-vm
            namespace: poolboy
    status:
      resourceHandles:
        - {name: guid-m7b3g, healthy: true, ready: true}
        - {name: guid-x5r6t, healthy: true, ready: false}

  # The oldest, so first in line without scores. Its cluster is in status.placements.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-4hq7x
      namespace: poolboy
      creationTimestamp: "2026-03-02T08:00:00Z"
    spec:
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: openshift-lab
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: openshift-lab
            namespace: poolboy
    status:
      healthy: true
      ready: true
      placements:
        - clusterName: ocpv10

  # Its cluster is in provision_data.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-9tz2m
      namespace: poolboy
      creationTimestamp: "2026-03-02T08:10:00Z"
    spec:
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: openshift-lab
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: openshift-lab
            namespace: poolboy
    status:
      healthy: true
      ready: true
      summary:
        provision_data:
          sandbox_openshift_cluster: ocpv05
          sandbox_openshift_name: sandbox-9tz2m
          sandbox_openshift_namespace: sandbox-9tz2m-lab

  # Its cluster is only in its AnarchySubject.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-c6w8r
      namespace: poolboy
      creationTimestamp: "2026-03-02T08:20:00Z"
    spec:
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: openshift-lab
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: openshift-lab
            namespace: poolboy
    status:
      healthy: true
      ready: true
      resources:
        - reference:
            apiVersion: anarchy.gpte.redhat.com/v1
            kind: AnarchySubject
            name: lab-c6w8r
            namespace: anarchy

  # Bound, so never touched.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-k3n5b
      namespace: poolboy
      creationTimestamp: "2026-03-02T07:30:00Z"
    spec:
      resourceClaim:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourceClaim
        name: my-lab
        namespace: student-1
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: openshift-lab
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: openshift-lab
            namespace: poolboy
    status:
      healthy: true
      ready: true
      placements:
        - clusterName: ocpv10

  # Unhealthy, so never touched.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-p8d4v
      namespace: poolboy
      creationTimestamp: "2026-03-02T07:40:00Z"
    spec:
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: openshift-lab
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: openshift-lab
            namespace: poolboy
    status:
      healthy: false
      ready: false
      resources:
        - {healthy: false, ready: false}
      placements:
        - clusterName: ocpv05

  # On a tenant cluster, which the scheduler does not know. It keeps the score that it has.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-f2s9j
      namespace: poolboy
      creationTimestamp: "2026-03-02T08:30:00Z"
    spec:
      preferenceScore: 10
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: own-cluster
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: own-cluster
            namespace: poolboy
    status:
      healthy: true
      ready: true
      resources:
        - reference:
            apiVersion: anarchy.gpte.redhat.com/v1
            kind: AnarchySubject
            name: tenant-f2s9j
            namespace: anarchy

  # A cloud workload: its subject has no cluster.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-m7b3g
      namespace: poolboy
      creationTimestamp: "2026-03-02T08:40:00Z"
    spec:
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: cloud-vm
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: cloud-vm
            namespace: poolboy
    status:
      healthy: true
      ready: true
      resources:
        - reference:
            apiVersion: anarchy.gpte.redhat.com/v1
            kind: AnarchySubject
            name: vm-m7b3g
            namespace: anarchy

  # Its subject is not there yet.
  - apiVersion: poolboy.gpte.redhat.com/v1
    kind: ResourceHandle
    metadata:
      name: guid-x5r6t
      namespace: poolboy
      creationTimestamp: "2026-03-02T08:50:00Z"
    spec:
      resourcePool:
        apiVersion: poolboy.gpte.redhat.com/v1
        kind: ResourcePool
        name: cloud-vm
        namespace: poolboy
      resources:
        - provider:
            apiVersion: poolboy.gpte.redhat.com/v1
            kind: ResourceProvider
            name: cloud-vm
            namespace: poolboy
    status:
      healthy: true
      ready: false
      resources:
        - reference:
            apiVersion: anarchy.gpte.redhat.com/v1
            kind: AnarchySubject
            name: vm-x5r6t
            namespace: anarchy

  - apiVersion: anarchy.gpte.redhat.com/v1
    kind: AnarchySubject
    metadata:
      name: lab-c6w8r
      namespace: anarchy
    spec:
      governor: openshift-lab
      vars:
        job_vars:
          sandbox_openshift_cluster: ocpv06
          sandbox_openshift_name: sandbox-c6w8r
          sandbox_openshift_namespace: sandbox-c6w8r-lab

  - apiVersion: anarchy.gpte.redhat.com/v1
    kind: AnarchySubject
    metadata:
      name: tenant-f2s9j
      namespace: anarchy
    spec:
      governor: own-cluster
      vars:
        job_vars:
          sandbox_openshift_cluster: cluster-f2s9j

  - apiVersion: anarchy.gpte.redhat.com/v1
    kind: AnarchySubject
    metadata:
      name: vm-m7b3g
      namespace: anarchy
    spec:
      governor: cloud-vm
      vars:
        job_vars:
          region: eu-west-1
