prometheus:
  url: https://hub
  tokenFile: token
  preset: acm
  interval: 10s
  queries: {vms: {used: 'sum by ($clusterLabel) (vms)'}}
limits: {cpu: 75}
clusters:
  - {name: east, labels: {gpu: "true"}, resources: {vms: {capacity: 450}}, limits: {vms: 90}}
  - {name: west, prometheus: {url: "https://west", preset: openshift, maxAge: 5m}}
  - {name: north, cpu: {capacity: 0, used: 0}, memory: {capacity: 1Ti, used: 1Gi}}
