# For kube-prometheus or kube-prometheus-stack, or a hub that has the same series.
# "max by" inside each sum drops the duplicates of an HA pair.
timestampQuery: |
  max by ($clusterLabel) (timestamp(kube_node_status_allocatable{resource="cpu"}))
queries:
  cpu:
    # Workers that are Ready and not cordoned. The last line gives 0 when there is none.
    capacity: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, node) (kube_node_status_allocatable{resource="cpu"})
        and on ($clusterLabel, node) kube_node_status_condition{condition="Ready", status="true"} == 1
        unless on ($clusterLabel, node) kube_node_spec_unschedulable == 1
        unless on ($clusterLabel, node)
          kube_node_spec_taint{key="node-role.kubernetes.io/control-plane", effect="NoSchedule"}
      )
      or 0 * max by ($clusterLabel) (kube_node_status_allocatable{resource="cpu"})
    # What unfinished pods request, on any worker or waiting for one. The last part is for a hub
    # that keeps only sums; it counts the control plane's pods too.
    used: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, namespace, pod, container, node) (
          kube_pod_container_resource_requests{resource="cpu"}
        )
        and on ($clusterLabel, namespace, pod) kube_pod_status_phase{phase=~"Pending|Running|Unknown"} == 1
        unless on ($clusterLabel, node)
          kube_node_spec_taint{key="node-role.kubernetes.io/control-plane", effect="NoSchedule"}
      )
      or sum by ($clusterLabel) (
        max by ($clusterLabel, namespace) (namespace_cpu:kube_pod_container_resource_requests:sum)
      )
    # Real use, as a share of all nodes.
    utilization: |
      1 - sum by ($clusterLabel) (rate(node_cpu_seconds_total{mode="idle"}[5m]))
        / sum by ($clusterLabel) (rate(node_cpu_seconds_total[5m]))
  memory:
    # Workers that are Ready and not cordoned. The last line gives 0 when there is none.
    capacity: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, node) (kube_node_status_allocatable{resource="memory"})
        and on ($clusterLabel, node) kube_node_status_condition{condition="Ready", status="true"} == 1
        unless on ($clusterLabel, node) kube_node_spec_unschedulable == 1
        unless on ($clusterLabel, node)
          kube_node_spec_taint{key="node-role.kubernetes.io/control-plane", effect="NoSchedule"}
      )
      or 0 * max by ($clusterLabel) (kube_node_status_allocatable{resource="memory"})
    # What unfinished pods request, on any worker or waiting for one. The last part is for a hub
    # that keeps only sums; it counts the control plane's pods too.
    used: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, namespace, pod, container, node) (
          kube_pod_container_resource_requests{resource="memory"}
        )
        and on ($clusterLabel, namespace, pod) kube_pod_status_phase{phase=~"Pending|Running|Unknown"} == 1
        unless on ($clusterLabel, node)
          kube_node_spec_taint{key="node-role.kubernetes.io/control-plane", effect="NoSchedule"}
      )
      or sum by ($clusterLabel) (
        max by ($clusterLabel, namespace) (namespace_memory:kube_pod_container_resource_requests:sum)
      )
    # Real use, as a share of all nodes.
    utilization: |
      1 - sum by ($clusterLabel) (max by ($clusterLabel, instance) (node_memory_MemAvailable_bytes))
        / sum by ($clusterLabel) (max by ($clusterLabel, instance) (node_memory_MemTotal_bytes))
