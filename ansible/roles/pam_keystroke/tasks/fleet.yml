---
# The administrator's URL stays on one machine, and each host gets only its own credentials.

- name: See whether the machine is in the fleet
  ansible.builtin.command: kd-enroll fleet status --json
  register: pam_keystroke_fleet_status
  changed_when: false
  failed_when: pam_keystroke_fleet_status.rc > 1

- name: Join it
  when: not (pam_keystroke_fleet_status.stdout | from_json).synced | default(false)
  vars:
    pam_keystroke_fleet_options: "{{ ['--users', pam_keystroke_fleet_users | join(',')] if pam_keystroke_fleet_users else [] }}"
  block:
    - name: Make new credentials for it
      ansible.builtin.command:
        argv: "{{ ['kd-enroll', '--store', pam_keystroke_fleet_url, 'fleet'] + item }}"
      loop:
        # A machine that has been rebuilt has lost its old ones.
        - [remove-host, "{{ pam_keystroke_fleet_name }}"]
        - "{{ ['add-host', pam_keystroke_fleet_name] + pam_keystroke_fleet_options }}"
      delegate_to: "{{ pam_keystroke_fleet_administrator }}"
      become: "{{ pam_keystroke_fleet_administrator != 'localhost' }}"
      throttle: 4
      register: pam_keystroke_fleet_added
      no_log: true
      changed_when: true
      failed_when: false

    - name: Hand them over
      ansible.builtin.command:
        cmd: kd-enroll fleet join
        stdin: "{{ pam_keystroke_fleet_added.results[1].stdout }}"
      when: pam_keystroke_fleet_added.results[1].rc == 0
      register: pam_keystroke_fleet_joined
      no_log: true
      changed_when: true
      failed_when: false

    # no_log has hidden their errors too. None of those holds a password.
    - name: Report what went wrong
      vars:
        pam_keystroke_last: >-
          {{ pam_keystroke_fleet_joined if pam_keystroke_fleet_joined is not skipped
             else pam_keystroke_fleet_added.results[1] }}
      ansible.builtin.fail:
        msg: "kd-enroll failed: {{ pam_keystroke_last.stderr | default('', true) or pam_keystroke_last.msg }}"
      when: pam_keystroke_last.rc != 0

    - name: Show what joining did
      ansible.builtin.debug:
        var: pam_keystroke_fleet_joined.stdout_lines
