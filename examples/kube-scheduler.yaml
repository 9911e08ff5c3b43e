# For kube-scheduler --config: preempt no pod that a PodDisruptionBudget protects.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders:
  - urlPrefix: http://127.0.0.1:8090/kube-scheduler # scoring-proxy --extender-listen
    preemptVerb: preempt
    nodeCacheCapable: false # the proxy needs whole pods
    ignorable: false # with true, protected pods are preempted whenever the proxy cannot answer
