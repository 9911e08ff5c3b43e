# Asks scoring-proxy for a cluster, and makes it the sandbox API's first choice.
# If the proxy is down or nothing fits, sandbox_api_resources stays as it was.
- name: Choose a cluster
  when: sandbox_api_resources | selectattr('kind', '==', 'OcpSandbox') | list | length > 0
  vars:
    place_method: POST
    place_path: placements
    place_terms:
      request_id: "{{ place_request_id | string }}"
      hold: "{{ place_hold }}"
    place_work: >-
      {{ place_terms
      | combine({'resources': place_resources, 'tolerations': place_tolerations})
      | combine({'require_labels': place_labels, 'lifetime': place_lifetime})
      | combine({'parts': place_parts | int} if place_parts | int > 0 else {}) }}
  block:
    - name: Ask where the lab should go
      ansible.builtin.include_tasks: call.yaml
      vars:
        place_body: >-
          {{ place_terms | combine({'booking': place_booking | string}) if place_booking
          else place_work | combine({'pool': place_pool}) }}

    # Such as a seat past the last of its booking, or a pool that the controller has not reported.
    - name: Ask again by its size alone
      when:
        - place.status | default(-1) in [400, 403, 404, 409]
        - (place_booking or place_pool) and place_resources | length > 0
      ansible.builtin.include_tasks: call.yaml
      vars:
        place_body: "{{ place_work }}"

    - name: Prefer that cluster for each OcpSandbox
      when: place.json.cluster | default('') != ''
      vars:
        preference: {cloud_preference: {name: "{{ place.json.cluster }}"}}
      ansible.builtin.set_fact:
        sandbox_api_resources: >-
          {%- set result = [] -%}
          {%- for item in sandbox_api_resources -%}
          {%- set added = preference if item.kind == 'OcpSandbox' else {} -%}
          {%- set _ = result.append(item | combine(added, recursive=true)) -%}
          {%- endfor -%}
          {{ result }}
