---
# Exports hold password hashes, so each task that handles one has no_log. That hides its errors
# too, which is why the last task shows them.

- name: Exchange templates through the hub
  no_log: true
  block:
    - name: Collect each machine's templates
      ansible.builtin.command: kd-enroll export
      register: pam_keystroke_own
      changed_when: false
      failed_when: false

    - name: Merge them on the hub
      ansible.builtin.command:
        cmd: kd-enroll import --json
        stdin: "{{ pam_keystroke_own.stdout }}"
      delegate_to: "{{ pam_keystroke_hub }}"
      # sshd drops connections beyond ten that are still logging in.
      throttle: 4
      register: pam_keystroke_merge
      changed_when: pam_keystroke_merge.rc == 0 and (pam_keystroke_merge.stdout | from_json).changed
      failed_when: false

    - name: Export the merged templates  # noqa: run-once[task]
      ansible.builtin.command: kd-enroll export
      delegate_to: "{{ pam_keystroke_hub }}"
      run_once: true
      register: pam_keystroke_all
      changed_when: false
      failed_when: false

    - name: Redistribute them
      ansible.builtin.command:
        cmd: kd-enroll import --json
        stdin: "{{ pam_keystroke_all.stdout }}"
      register: pam_keystroke_import
      changed_when: pam_keystroke_import.rc == 0 and (pam_keystroke_import.stdout | from_json).changed
      failed_when: false

- name: Report what could not be exchanged
  vars:
    pam_keystroke_results:
      - "{{ pam_keystroke_own }}"
      - "{{ pam_keystroke_merge }}"
      - "{{ pam_keystroke_all }}"
      - "{{ pam_keystroke_import }}"
    pam_keystroke_failures: "{{ pam_keystroke_results | rejectattr('rc', 'eq', 0) }}"
  ansible.builtin.fail:
    msg: "kd-enroll failed: {{ pam_keystroke_failures | map(attribute='stderr') | join('; ') }}"
  when: pam_keystroke_failures | length > 0
