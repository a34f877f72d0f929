---
# A .deb or .rpm on the controller. If empty, the package comes from each machine's repositories.
pam_keystroke_package: ""

# The contents of /etc/security/pam_keystroke.toml, as a dictionary.
pam_keystroke_settings: {}

# Local accounts that are never asked, such as the one that Ansible uses. The role keeps this
# group's members to exactly these, and adds it to `exempt_groups`.
pam_keystroke_exempt_users: []
pam_keystroke_exempt_group: keystroke-exempt

# The machine on which everyone's templates are merged.
pam_keystroke_hub: "{{ ansible_play_hosts | first }}"
