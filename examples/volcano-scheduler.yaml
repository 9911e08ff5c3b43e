# For scoring-proxy --disruption-config. Volcano's own file, or its ConfigMap, works as it is.
#
# An action is filtered when it is listed here and the pdb plugin's switch for it is not off.
actions: "reclaim, preempt, shuffle"
tiers:
  - plugins:
      - name: pdb
        enableReclaimable: true
        enablePreemptable: true
        enabledVictim: true # shuffle
