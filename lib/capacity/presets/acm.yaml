# For the hub of Advanced Cluster Management's observability, with either of its collectors.
# It is kube-prometheus, with these facts in place of that preset's.
preset: kube-prometheus
ignoreClusters: [local-cluster]
nodes:
  # The hub has no taints, and only each cluster's sum of requests, so the figures cover all nodes.
  taints: {}
  pods: {}
  requested:
    "cluster:kube_pod_container_resource_requests:cpu:sum": |
      max by ($clusterLabel, resource) (
        label_replace(cluster:kube_pod_container_resource_requests:cpu:sum, "resource", "cpu", "", "")
        or label_replace(cluster:kube_pod_container_resource_requests:memory:sum, "resource", "memory", "", "")
      )
  # The share in real use. Only OpenShift with the older collector has the first of each pair.
  cpuUse:
    "cluster:cpu_usage_cores:sum": |
      max by ($clusterLabel) (cluster:cpu_usage_cores:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_cpu_cores:sum)
      )
    "cluster:node_cpu:ratio": |
      max by ($clusterLabel) (cluster:node_cpu:ratio)
  memoryUse:
    "cluster:memory_usage_bytes:sum": |
      max by ($clusterLabel) (cluster:memory_usage_bytes:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_memory_bytes:sum)
      )
    "cluster:memory_utilized:ratio": |
      clamp_min(max by ($clusterLabel) (cluster:memory_utilized:ratio), 0)
