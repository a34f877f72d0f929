---
- name: Make the group of exempt accounts
  ansible.builtin.group:
    name: "{{ pam_keystroke_exempt_group }}"
    system: true

- name: Read its members
  ansible.builtin.getent:
    database: group
    key: "{{ pam_keystroke_exempt_group }}"
    fail_key: "{{ not ansible_check_mode }}"

- name: Set its members
  ansible.builtin.command:
    argv: [gpasswd, --members, "{{ pam_keystroke_exempt_users | join(',') }}", "{{ pam_keystroke_exempt_group }}"]
  vars:
    pam_keystroke_members: "{{ (ansible_facts.getent_group[pam_keystroke_exempt_group] or ['']) | last }}"
  when: pam_keystroke_members.split(',') | select | sort != pam_keystroke_exempt_users | sort
  changed_when: true

- name: Write the configuration
  ansible.builtin.template:
    src: pam_keystroke.toml.j2
    dest: /etc/security/pam_keystroke.toml
    owner: root
    group: root
    mode: "0644"
    validate: kd-enroll doctor --config-only --config %s
