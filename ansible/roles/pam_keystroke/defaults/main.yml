---
# A .deb or .rpm on the controller. If empty, the package comes from each machine's repositories.
pam_keystroke_package: ""

# The contents of /etc/security/pam_keystroke.toml, as a dictionary.
pam_keystroke_settings: {}

# Local accounts that are never asked, such as the one that Ansible uses. The role keeps this
# group's members to exactly these, and adds it to `exempt_groups`.
pam_keystroke_exempt_users: []
pam_keystroke_exempt_group: keystroke-exempt

# The administrator's URL of the fleet's database. With one, each machine joins that fleet.
pam_keystroke_fleet_url: ""
# The machine that uses that URL. It needs kd-enroll, and the password in ~/.pgpass.
pam_keystroke_fleet_administrator: localhost
# Each machine's name in the fleet, and the only accounts that it may read. Empty means all.
pam_keystroke_fleet_name: "{{ inventory_hostname }}"
pam_keystroke_fleet_users: []

# Without a database: the machine on which everyone's templates are merged.
pam_keystroke_hub: "{{ ansible_play_hosts | first }}"
