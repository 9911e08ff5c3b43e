# scoring_proxy_url and scoring_api_key are required. scoring_proxy_ca names a file of authorities
# to trust. The other defaults read the variables of babylon_anarchy_governor.

# The size of one lab, such as {cpu: 32, memory: 128Gi}. A booking or a pool can give it instead.
place_resources: {}
# How many equal pods or VMs the lab is, or 0 if that is not known.
place_parts: 0
# The keys of taints that it tolerates.
place_tolerations: []
# The labels that stand for your cloud_selector.
place_labels: {}
# As long as provisioning takes.
place_hold: 1h
# How long the lab will run, to keep it clear of bookings. Empty is 8h; a seat ends with its booking.
place_lifetime: ""
# The id of the workshop's booking, if the lab is one of its seats.
place_booking: "{{ vars.anarchy_subject.spec.vars.job_vars.scoring_booking | default('') }}"
# NAMESPACE/NAME of the ResourcePool that the lab is made for, if any.
place_pool: >-
  {%- set annotations = vars.anarchy_subject.metadata.annotations | default({}) -%}
  {%- set namespace = annotations['poolboy.gpte.redhat.com/resource-pool-namespace'] | default('') -%}
  {%- set name = annotations['poolboy.gpte.redhat.com/resource-pool-name'] | default('') -%}
  {{ namespace ~ '/' ~ name if namespace and name else '' }}
# It makes a retry safe, lets a later run release the reservation, and ties it to the lab's handle.
place_request_id: "{{ guid | default(uuid, true) }}"
