---
- name: Install
  ansible.builtin.import_tasks: install.yml
  tags: [pam_keystroke_install]

- name: Configure
  ansible.builtin.import_tasks: configure.yml
  tags: [pam_keystroke_configure]

- name: Join the fleet
  ansible.builtin.import_tasks: fleet.yml
  when: pam_keystroke_fleet_url | length > 0 and not ansible_check_mode
  tags: [pam_keystroke_fleet]

- name: Bring the templates into step, without a database
  ansible.builtin.import_tasks: sync.yml
  when: pam_keystroke_fleet_url | length == 0 and not ansible_check_mode
  tags: [pam_keystroke_sync]

- name: Check the set-up
  ansible.builtin.command: kd-enroll doctor
  register: pam_keystroke_doctor
  changed_when: false
  failed_when: pam_keystroke_doctor.rc > 1 or pam_keystroke_doctor.stdout is search('(?m)^Error')
  tags: [pam_keystroke_doctor]

- name: Show the warnings
  ansible.builtin.debug:
    var: pam_keystroke_doctor.stdout_lines
  when: pam_keystroke_doctor.rc | default(0) == 1
  tags: [pam_keystroke_doctor]
