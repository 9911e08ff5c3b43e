# For kube-prometheus or kube-prometheus-stack, or a hub that has the same series.
# Each fact lists its sources, best first, by the series that they need.
# "max by" drops the duplicates of an HA pair.
timestampQuery: |
  max by ($clusterLabel) (timestamp(kube_node_status_allocatable{resource="cpu"}))
nodes:
  allocatable:
    kube_node_status_allocatable: |
      max by ($clusterLabel, node, resource) (kube_node_status_allocatable{resource!~"attachable_.*"} > 0)
  taints:
    # 0 is for PreferNoSchedule: such a node fills last.
    kube_node_spec_taint: |
      max by ($clusterLabel, node, key) (
        kube_node_spec_taint{effect=~"NoSchedule|NoExecute"} or 0 * kube_node_spec_taint
      )
  # By node, or else for the whole cluster. Pods that wait for a node are counted by `shape`, a
  # checksum of their requests, so that a long queue makes a short answer. The sides of an `or on`
  # never match here; it only spares comparing all their labels.
  requested:
    # kube-scheduler's own sums, which leave out finished pods.
    kube_pod_resource_request: |
      max by ($clusterLabel, node, resource) (
        sum without (namespace, pod, uid, unit, scheduler, priority) (kube_pod_resource_request{node!=""})
      )
      or on (shape) topk by ($clusterLabel) (2000, count_values by ($clusterLabel, shape, resource) ("amount",
        max by ($clusterLabel, namespace, pod, resource) (kube_pod_resource_request{node=""} > 0)
        * on ($clusterLabel, namespace, pod) group_left (shape)
          count_values by ($clusterLabel, namespace, pod) ("shape", sum by ($clusterLabel, namespace, pod) (
            max by ($clusterLabel, namespace, pod, resource) (kube_pod_resource_request{node=""}) ^ 0.3
          ))
      ))
    # A pod asks for the greater of its containers and its largest init container, plus an `extra`
    # for each sidecar and its overhead. Until it has a node, a sidecar looks like any init container.
    # Each step over all containers costs much, so the rarer series are put together first.
    kube_pod_container_resource_requests: |
      sum by ($clusterLabel, node, resource) (
        max by ($clusterLabel, node, namespace, pod, resource, extra) (
          sum without (container, unit) (kube_pod_container_resource_requests{node!=""})
          or on (container, extra) (
            label_replace(
              kube_pod_init_container_resource_requests{node!=""}
              and on ($clusterLabel, namespace, pod, container)
                kube_pod_init_container_info{restart_policy="Always"},
            "extra", "$1", "container", "(.*)")
            or ignoring (extra) kube_pod_init_container_resource_requests{node!=""}
            or label_replace(max by ($clusterLabel, namespace, pod, resource) (
              label_replace(kube_pod_overhead_cpu_cores, "resource", "cpu", "", "")
              or label_replace(kube_pod_overhead_memory_bytes, "resource", "memory", "", "")
            ), "extra", "_overhead", "", "") * on ($clusterLabel, namespace, pod) group_left (node)
              topk by ($clusterLabel, namespace, pod) (1,
                kube_pod_info{node!=""} and on ($clusterLabel, namespace, pod)
                  (kube_pod_overhead_cpu_cores or kube_pod_overhead_memory_bytes)
              )
          )
        )
        and on ($clusterLabel, namespace, pod) kube_pod_status_phase{phase=~"Pending|Running|Unknown"} == 1
      )
      or on (shape) topk by ($clusterLabel) (2000, count_values by ($clusterLabel, shape, resource) ("amount",
        max by ($clusterLabel, namespace, pod, resource) (
          sum without (container) (kube_pod_container_resource_requests{node=""})
          or kube_pod_init_container_resource_requests{node=""}
        ) * on ($clusterLabel, namespace, pod) group_left (shape)
          count_values by ($clusterLabel, namespace, pod) ("shape", sum by ($clusterLabel, namespace, pod) (
            max by ($clusterLabel, namespace, pod, resource) (
              sum without (container) (kube_pod_container_resource_requests{node=""})
              or kube_pod_init_container_resource_requests{node=""}
            ) ^ 0.3
          ))
        > 0 and on ($clusterLabel, namespace, pod) kube_pod_status_phase{phase="Pending"} == 1
      ))
    # For a hub that keeps only sums. They count the pods on every node.
    "namespace_cpu:kube_pod_container_resource_requests:sum": |
      label_replace(sum by ($clusterLabel) (
        max by ($clusterLabel, namespace) (namespace_cpu:kube_pod_container_resource_requests:sum)
      ), "resource", "cpu", "", "")
      or label_replace(sum by ($clusterLabel) (
        max by ($clusterLabel, namespace) (namespace_memory:kube_pod_container_resource_requests:sum)
      ), "resource", "memory", "", "")
  pods:
    kubelet_running_pods: |
      max by ($clusterLabel, node) (kubelet_running_pods)
    kube_pod_info: |
      count by ($clusterLabel, node) (
        max by ($clusterLabel, node, namespace, pod) (kube_pod_info{node!=""})
        unless on ($clusterLabel, namespace, pod) kube_pod_status_phase{phase=~"Succeeded|Failed"} == 1
      )
  # The share in real use. node-exporter may know a node by its name or by its address, and the
  # hosts that are neither are left out. The idle rate alone would make a new node look busy, so it
  # is set against all the time that passed on one CPU, which spares reading the others' busy modes.
  # A hub may have summed the CPUs. One that keeps only the idle mode gives no figure.
  cpuUse:
    node_cpu_seconds_total: |
      max by ($clusterLabel, node) (
        group by ($clusterLabel, node, host) (
          label_replace(kube_node_status_allocatable{resource="cpu"}, "host", "$1", "node", "(.*)")
          or label_replace(kube_node_info, "host", "$1", "internal_ip", "(.*)")
        ) * on ($clusterLabel, host) group_left () max by ($clusterLabel, host) (
          label_replace(label_replace(
            clamp_min(1 - avg without (cpu, mode) (rate(node_cpu_seconds_total{mode="idle"}[5m]))
              / sum without (cpu, mode) (rate(node_cpu_seconds_total{cpu=~"0|"}[5m])), 0)
            and ignoring (cpu, mode) node_cpu_seconds_total{cpu=~"0|", mode="user"},
          "host", "$1", "instance", "\\[?(.*?)\\]?(:[0-9]+)?"), "host", "$1", "node", "(.+)")
        )
      )
  memoryUse:
    node_memory_MemAvailable_bytes: |
      max by ($clusterLabel, node) (
        group by ($clusterLabel, node, host) (
          label_replace(kube_node_status_allocatable{resource="cpu"}, "host", "$1", "node", "(.*)")
          or label_replace(kube_node_info, "host", "$1", "internal_ip", "(.*)")
        ) * on ($clusterLabel, host) group_left () max by ($clusterLabel, host) (
          label_replace(label_replace(
            1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes,
          "host", "$1", "instance", "\\[?(.*?)\\]?(:[0-9]+)?"), "host", "$1", "node", "(.+)")
        )
      )
  cordoned:
    kube_node_spec_unschedulable: |
      max by ($clusterLabel, node) (kube_node_spec_unschedulable)
  ready:
    kube_node_status_condition: |
      min by ($clusterLabel, node) (kube_node_status_condition{condition="Ready", status="true"})
  # A shard that is down or gone. A replica is no loss: the pods of one Deployment export the same,
  # and so do all if there is only one shard.
  exporterDown:
    up: |
      min by ($clusterLabel) (max by ($clusterLabel, namespace, instance, endpoint) (label_replace(
        up{job=~".*kube-state-metrics.*"},
      "instance", "$1", "pod", "(.*)-[bcdfghj-np-tv-z2-9]{6,10}-[a-z0-9]{5}"))) == 0
      unless max by ($clusterLabel) (kube_state_metrics_total_shards) == 1
      or max by ($clusterLabel) (kube_state_metrics_total_shards) > count by ($clusterLabel) (
        max by ($clusterLabel, shard_ordinal) (kube_state_metrics_shard_ordinal)
      )
