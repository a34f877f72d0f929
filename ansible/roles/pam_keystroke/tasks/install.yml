---
- name: Install from the repositories
  ansible.builtin.package:
    name: "{{ 'libpam-keystroke' if ansible_facts.os_family == 'Debian' else 'pam_keystroke' }}"
  when: pam_keystroke_package | length == 0

- name: Install from a file
  when: pam_keystroke_package | length > 0
  vars:
    pam_keystroke_copy: /var/cache/pam_keystroke{{ pam_keystroke_package | splitext | last }}
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ pam_keystroke_package }}"
        dest: "{{ pam_keystroke_copy }}"
        owner: root
        mode: "0644"

    - name: Install the .deb
      ansible.builtin.apt:
        deb: "{{ pam_keystroke_copy }}"
      when: pam_keystroke_package is search('[.]deb$') and not ansible_check_mode

    - name: Install the .rpm
      ansible.builtin.dnf:
        name: "{{ pam_keystroke_copy }}"
        # The file came from the controller, and packaging/build.sh does not sign it.
        disable_gpg_check: true
      when: pam_keystroke_package is not search('[.]deb$') and not ansible_check_mode
