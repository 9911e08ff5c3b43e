# For an OpenShift cluster's own monitoring, or a hub that has the same series.
# It is kube-prometheus, with these facts in place of that preset's.
preset: kube-prometheus
nodes:
  taints:
    # Ordinary work goes only to workers, so on any other node its role counts as a taint.
    kube_node_spec_taint: |
      max by ($clusterLabel, node, key) (
        kube_node_spec_taint{effect=~"NoSchedule|NoExecute"}
        or on ($clusterLabel, node) label_replace(
          kube_node_role{role!="worker"} unless on ($clusterLabel, node) kube_node_role{role="worker"},
        "key", "node-role.kubernetes.io/$1", "role", "(.*)")
        or 0 * kube_node_spec_taint
      )
  # The share in real use, of each node or else of all. The size has a series for each kind of node.
  cpuUse:
    "instance:node_cpu_utilisation:rate1m": |
      max by ($clusterLabel, node) (
        label_replace(clamp_min(instance:node_cpu_utilisation:rate1m, 0), "node", "$1", "instance", "(.*)")
      )
    "cluster:cpu_usage_cores:sum": |
      max by ($clusterLabel) (cluster:cpu_usage_cores:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_cpu_cores:sum)
      )
  memoryUse:
    "instance:node_memory_utilisation:ratio": |
      max by ($clusterLabel, node) (
        label_replace(instance:node_memory_utilisation:ratio, "node", "$1", "instance", "(.*)")
      )
    "cluster:memory_usage_bytes:sum": |
      max by ($clusterLabel) (cluster:memory_usage_bytes:sum)
      / sum by ($clusterLabel) (
        max without (prometheus_replica, replica, receive_replica) (cluster:capacity_memory_bytes:sum)
      )
