---
- name: Roll out pam_keystroke
  hosts: all
  become: true
  roles:
    - pam_keystroke
