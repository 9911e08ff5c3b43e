# Tasks that ask scoring-proxy for a cluster, and make it the sandbox API's first choice.
# If the proxy is down or nothing fits, sandbox_api_resources stays as it was. See docs/place.md.
- name: Ask scoring-proxy where the environment should go
  ansible.builtin.uri:
    url: "{{ scoring_proxy_url }}/api/v1/placements"
    method: POST
    headers:
      X-API-Key: "{{ scoring_api_key }}"
    body_format: json
    body:
      resources: "{{ place_resources }}"
      require_labels: "{{ place_labels | default({}) }}"
      request_id: "{{ uuid }}"
    timeout: 10
  register: place
  failed_when: false
  no_log: true

- name: Say why there is no placement
  when: place.status != 200
  ansible.builtin.debug:
    msg: "{{ place.json.detail | default(place.msg) }}"

- name: Prefer that cluster for each OcpSandbox
  when: place.status == 200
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
