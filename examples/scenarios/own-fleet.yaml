# A starting point for your own fleet. The pools and handles come from a dump; the clusters' sizes
# and the demand, which a dump does not hold, come from here. These figures are made up.
#
#     scoring-controller simulate examples/scenarios/own-fleet.yaml --from examples/fleet.yaml
name: Own fleet
compare: [go, exact, estimated, balanced]
warmUp: 24h
duration: 48h
seeds: 30
unclaimed: 168h
clusters:
  - name: ocpv05
    cpu: {capacity: 512, used: 215}
    memory: {capacity: 2Ti, used: 900Gi}
  - name: ocpv06
    cpu: {capacity: 768, used: 140500m}
    memory: {capacity: 3Ti, used: 700Gi}
  - name: ocpv10
    cpu: {capacity: 256, used: 205}
    memory: {capacity: 1Ti, used: 880Gi}
claims:
  - {perHour: 3, cpu: 4, memory: 16Gi, lifetime: 4h}
