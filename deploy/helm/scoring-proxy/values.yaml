# The guide is docs/deploy.md. A value that is not named here is refused.

# Read only by a parent chart, as `condition: scoring-proxy.enabled`.
enabled: true

# Objects are named RELEASE-proxy, RELEASE-keys and so on. A new name makes new keys and state.
nameOverride: "" # gives RELEASE-NAME-proxy
fullnameOverride: "" # gives NAME-proxy
# For the chart's objects and pods.
commonLabels: {}
commonAnnotations: {}
# Further objects, each a manifest or its text. They are rendered as templates.
extraObjects: []

# No image is published: build deploy/Containerfile, push it, and name it here.
image:
  repository: localhost/scoring-proxy
  tag: "" # in quotes; the chart's appVersion when empty
  digest: "" # sha256:..., in place of the tag
  pullPolicy: IfNotPresent
  pullSecrets: [] # names of Secrets

# Live load, from a Prometheus that holds every cluster's series. See docs/connect-prometheus.md.
prometheus:
  # These two make the capacity file. For anything more, give your own under `scheduler`.
  url: ""
  preset: "" # acm, openshift or kube-prometheus
  headers: {} # such as {X-Scope-OrgID: team-a}
  params: {} # for each query's URL
  # ignoreClusters: [staging] # for acm, local-cluster unless this is given

  # A capacity file of your own finds what follows as the files prometheus-token,
  # prometheus-password, prometheus-client.crt, prometheus-client.key and prometheus-ca.crt.
  # The token is an existing Secret's, or the proxy's own.
  tokenSecretName: ""
  tokenKey: token
  serviceAccountToken: false
  # An existing ClusterRole for the proxy, such as cluster-monitoring-view. Implies its own token.
  clusterRole: ""
  # In place of a token. The password is an entry of an existing Secret.
  basicAuth:
    username: ""
    secretName: ""
    passwordKey: password
  # An existing Secret with a client certificate, as tls.crt and tls.key.
  clientSecretName: ""
  caConfigMap: ""
  caKey: ca.crt

scheduler:
  # A cluster-scheduler. With one, it ranks, and a capacity file adds sizes and load.
  url: ""
  # An existing Secret with the scheduler's API key, and the entry that holds it.
  secretName: ""
  secretKey: api-key
  # An existing ConfigMap with the scheduler's CA, if the system's do not cover it.
  caConfigMap: ""
  caKey: ca.crt
  # The text of a capacity file.
  #   --set-file scheduler.capacity=examples/capacity.yaml
  capacity: ""
  # Or an existing ConfigMap with one, and the entry that holds it.
  capacityConfigMap: ""
  capacityKey: capacity.yaml

# Keep drains, reservations and the last rankings in ConfigMaps that the proxy makes, and that its
# replicas share. With false, each replica has its own, in memory.
# See docs/drain-and-share-state.md.
state:
  enabled: true

# Clusters to report as excluded, beside those of `scorectl drain`. A change restarts no pod.
drain: []

keys:
  # An existing Secret with these entries. When empty, a Job makes RELEASE-keys unless it exists.
  #   api-keys                            the proxy's key file; a line may end in admin or read
  #   controller-key                      one of those keys, if the controller is enabled
  #   metrics-username, metrics-password  if monitoring.basicAuth is on
  secretName: ""

# TLS on the proxy's API port.
tls:
  # An existing Secret with tls.crt and tls.key, valid for SERVICE.NAMESPACE.svc.
  secretName: ""
  # The CA that signed it: the entry `caKey` of this ConfigMap, or else of the Secret above.
  caConfigMap: ""
  caKey: ca.crt
  # For mutual TLS: the controller's tls.crt and tls.key. Every caller then needs a certificate
  # from the same CA.
  clientSecretName: ""

proxy:
  replicas: 2
  # Flags without their dashes, such as `cache-ttl: 1m`. See docs/settings.md.
  settings:
    workers: 2
    max-connections: 4096 # what the memory limit below has room for
    log-format: json
  # How long a stopping pod goes on serving, while its address is taken out of the Service.
  preStopSeconds: 5
  service:
    type: ClusterIP # or NodePort or LoadBalancer, which need TLS; also see networkPolicy.apiFrom
    externalTLS: false # true if something in front of it ends TLS, in place of tls.secretName
    port: 8080
    annotations: {}
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 4
    targetCPUUtilization: 70
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 288Mi}
  serviceAccount:
    annotations: {}
  env: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  extraVolumes: []
  extraVolumeMounts: []
  extraContainers: []
  extraInitContainers: []

controller:
  enabled: true # false installs the proxy alone
  replicas: 2
  # balanced spreads a burst of claims; exact gives each handle its cluster's score. See
  # docs/spread-claims.md.
  policy: balanced
  claimSize: "" # the load of one claim, such as cpu=6,memory=24Gi; estimated when empty
  # Flags without their dashes, such as `write-rate: 5`. See docs/settings.md.
  settings:
    log-format: json
  # The namespace of the pools and handles, which also confines the role. All when empty.
  namespace: ""
  # The namespaces in which it may read AnarchySubjects. All when empty.
  subjectNamespaces: []
  # Where poolboy-scoring still runs, this must be its Lease, or both controllers will write.
  lease:
    name: poolboy-scoring
    namespace: "" # the release's when empty
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 128Mi}
  serviceAccount:
    annotations: {}
  env: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  extraVolumes: []
  extraVolumeMounts: []
  extraContainers: []
  extraInitContainers: []

# An Ingress for gRPC and HTTP. Name its controller in networkPolicy.apiFrom.
ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecretName: "" # the ingress controller's own certificate when empty
  annotations: {} # those that ingress-nginx needs for gRPC are added

# An OpenShift Route. It passes TLS through, so tls.secretName must be valid for its host too.
route:
  enabled: false
  host: "" # OpenShift picks one when empty
  annotations: {}

# The filter that keeps evictions within PodDisruptionBudgets. See docs/disruption.md.
disruption:
  enabled: false
  # A Volcano scheduler configuration.
  config: |
    actions: "reclaim, preempt, shuffle"
    tiers:
    - plugins:
      - name: pdb
  # Serve the scheduler-extender routes, which take no key, on a Service of their own.
  extender: false

# Who may connect. Each list holds NetworkPolicy peers, and an empty one admits nobody.
networkPolicy:
  enabled: true
  apiFrom:
    - podSelector: {} # the release's namespace; the controller is always admitted
  metricsFrom:
    - namespaceSelector: {} # every pod of the cluster
  extenderFrom: []

monitoring:
  # Ask for a password on /metrics and the status page.
  basicAuth: true
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    interval: 30s
    relabelings: []
    metricRelabelings: []
    labels: {}
  alerts:
    enabled: false
    # Where you serve docs/operations.md, for each alert's runbook_url.
    runbookUrl: docs/operations.md
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
