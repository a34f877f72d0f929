//! The policy builds with Debian's. `tests/rigs/selinux.rs` boots a machine with it.

use kd_tests::Sandbox;

#[test]
#[ignore = "needs the sandbox"]
fn the_policy_is_installed_with_the_module_and_removed_with_it() {
    let sandbox = Sandbox::with_layers(&["selinux"]);
    // Without the modules for servers that are not here, it builds in a second or two.
    sandbox.sh(
        "cd /var/lib/selinux/default/active/modules
        for module in $(ls 100 | grep -vxE 'base|su|sudo|ssh|policykit|postgresql|unconfined|getty|staff|unprivuser|xserver|xdg'); do
            touch disabled/$module
        done",
    );
    let labels = || {
        sandbox.sh("matchpathcon -n /var/lib/pam_keystroke/feed/events.jsonl /run/pam_keystroke /usr/local/bin/kd-agent")
    };
    sandbox.sh("/src/install.sh --binaries /built");
    let types = ["feed", "store", "agent_exec"];
    let expected = types.map(|it| format!("system_u:object_r:pam_keystroke_{it}_t:s0\n"));
    assert_eq!(labels(), expected.concat());
    sandbox.sh("/src/install.sh --uninstall");
    assert!(!labels().contains("pam_keystroke"));
}
