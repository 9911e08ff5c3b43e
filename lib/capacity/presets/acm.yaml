# For the hub of Advanced Cluster Management's observability. It has no node roles, so every figure
# covers all nodes. "max by" inside each sum drops the duplicates of an HA pair.
timestampQuery: |
  max by ($clusterLabel) (timestamp(kube_node_status_allocatable{resource="cpu"}))
queries:
  cpu:
    # Nodes that are Ready and not cordoned. The last line gives 0 when there is none.
    capacity: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, node) (kube_node_status_allocatable{resource="cpu"})
        and on ($clusterLabel, node) kube_node_status_condition{condition="Ready", status="true"} == 1
        unless on ($clusterLabel, node) kube_node_spec_unschedulable == 1
      )
      or 0 * max by ($clusterLabel) (kube_node_status_allocatable{resource="cpu"})
    # What unfinished pods request.
    used: |
      max by ($clusterLabel) (cluster:kube_pod_container_resource_requests:cpu:sum)
    # Real use, as a share of all nodes. The size has a series for each kind of node.
    utilization: |
      max by ($clusterLabel) (cluster:cpu_usage_cores:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_cpu_cores:sum)
      )
  memory:
    # Nodes that are Ready and not cordoned. The last line gives 0 when there is none.
    capacity: |
      sum by ($clusterLabel) (
        max by ($clusterLabel, node) (kube_node_status_allocatable{resource="memory"})
        and on ($clusterLabel, node) kube_node_status_condition{condition="Ready", status="true"} == 1
        unless on ($clusterLabel, node) kube_node_spec_unschedulable == 1
      )
      or 0 * max by ($clusterLabel) (kube_node_status_allocatable{resource="memory"})
    # What unfinished pods request.
    used: |
      max by ($clusterLabel) (cluster:kube_pod_container_resource_requests:memory:sum)
    # Real use, as a share of all nodes. The size has a series for each kind of node.
    utilization: |
      max by ($clusterLabel) (cluster:memory_usage_bytes:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_memory_bytes:sum)
      )
