# scoring-proxy under Argo CD. Every render of these values is the same.
#
# Make the Secret scoring-keys first, with whatever holds your secrets; docs/deploy.md lists its
# entries. Without it, the chart would make new keys at each sync.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: scoring
  namespace: argocd
spec:
  project: default
  destination:
    server: https://kubernetes.default.svc
    namespace: scoring
  source:
    repoURL: https://git.example.com/platform/scoring-proxy.git
    targetRevision: main
    path: deploy/helm/scoring-proxy
    helm:
      valuesObject:
        image:
          repository: registry.example.com/scoring-proxy
        keys:
          secretName: scoring-keys
        prometheus:
          url: https://thanos.example.com
          preset: acm
          tokenSecretName: prometheus
        controller:
          policy: balanced
  syncPolicy:
    # Drains and reservations are safe: the chart does not render the ConfigMaps that hold them.
    automated: {prune: true, selfHeal: true}
