# For Volcano itself (volcano-scheduler.conf): ask scoring-proxy before each eviction.
#
# Only two plugins may vote on victims for each action, and `extender` is the second. With three,
# Volcano 1.11 and later can ignore the first two. docs/disruption.md explains.
actions: "enqueue, allocate, preempt, reclaim, backfill"
tiers:
  - plugins:
      - {name: priority, enableReclaimable: false} # votes on preempt
      - {name: proportion, enablePreemptable: false} # votes on reclaim
      - {name: gang, enablePreemptable: false, enableReclaimable: false}
      - {name: drf, enablePreemptable: false, enableReclaimable: false}
      - name: extender # also keeps system pods, in place of `conformance`
        arguments:
          extender.urlPrefix: http://127.0.0.1:8090/volcano
          extender.preemptableVerb: preemptable
          extender.reclaimableVerb: reclaimable
  - plugins:
      - name: predicates
      - name: nodeorder
