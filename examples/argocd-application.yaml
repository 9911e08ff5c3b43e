# scoring-proxy under Argo CD. A Job makes the keys in the cluster, so every render is the same.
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
        prometheus:
          url: https://thanos.example.com
          preset: acm
          tokenSecretName: prometheus
  syncPolicy:
    # Keys, drains and reservations are safe: the chart does not render the objects that hold them.
    automated: {prune: true, selfHeal: true}
