# For an OpenShift cluster's own monitoring, or a hub that has the same series.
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
        and on ($clusterLabel, node) kube_node_role{role="worker"}
      )
      or 0 * max by ($clusterLabel) (kube_node_status_allocatable{resource="cpu"})
    # What unfinished pods request, on any worker or waiting for one.
    used: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, namespace, pod, node) (kube_pod_resource_request{resource="cpu"})
        unless on ($clusterLabel, node) (
          kube_node_role unless on ($clusterLabel, node) kube_node_role{role="worker"}
        )
      )
    # Real use, as a share of all nodes. The size has a series for each kind of node.
    utilization: |
      max by ($clusterLabel) (cluster:cpu_usage_cores:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_cpu_cores:sum)
      )
  memory:
    # Workers that are Ready and not cordoned. The last line gives 0 when there is none.
    capacity: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, node) (kube_node_status_allocatable{resource="memory"})
        and on ($clusterLabel, node) kube_node_status_condition{condition="Ready", status="true"} == 1
        unless on ($clusterLabel, node) kube_node_spec_unschedulable == 1
        and on ($clusterLabel, node) kube_node_role{role="worker"}
      )
      or 0 * max by ($clusterLabel) (kube_node_status_allocatable{resource="memory"})
    # What unfinished pods request, on any worker or waiting for one.
    used: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, namespace, pod, node) (kube_pod_resource_request{resource="memory"})
        unless on ($clusterLabel, node) (
          kube_node_role unless on ($clusterLabel, node) kube_node_role{role="worker"}
        )
      )
    # Real use, as a share of all nodes. The size has a series for each kind of node.
    utilization: |
      max by ($clusterLabel) (cluster:memory_usage_bytes:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_memory_bytes:sum)
      )
