# One call to the proxy, which never fails the play. Its result is in `place`.
- name: Call scoring-proxy
  ansible.builtin.uri:
    url: "{{ scoring_proxy_url }}/api/v1/{{ place_path }}"
    method: "{{ place_method }}"
    headers:
      X-API-Key: "{{ scoring_api_key }}"
    body_format: "{{ 'json' if place_body is defined else 'raw' }}"
    body: "{{ place_body | default(omit) }}"
    ca_path: "{{ scoring_proxy_ca | default(omit) }}"
    follow_redirects: none
    timeout: 10
  register: place
  failed_when: false
  no_log: true

- name: Say why scoring-proxy gave no answer
  when: place.status | default(-1) != 200
  ansible.builtin.debug:
    msg: "{{ place.json.detail | default(place.msg) }}"
