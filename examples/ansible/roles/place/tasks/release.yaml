# Gives back the room of a lab whose provisioning failed. That is often learnt in a later run, which
# has none of this one's facts, so the reservation is found by its request_id.
- name: List the reservations
  ansible.builtin.include_tasks: call.yaml
  vars:
    place_method: GET
    place_path: placements

- name: Release the lab's reservation
  ansible.builtin.include_tasks: call.yaml
  loop: >-
    {{ place.json.placements | default([])
    | selectattr('request_id', '==', place_request_id | string) | map(attribute='id') | list }}
  loop_control:
    loop_var: place_id
  vars:
    place_method: DELETE
    place_path: placements/{{ place_id }}
