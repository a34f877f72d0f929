# build.sh defines `version`, `release` and `staged`, the folder where it has laid out the files.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%define _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm

Name: pam_keystroke
Version: %{version}
Release: %{release}
Summary: PAM module that checks typing rhythm
License: MIT
Requires: pam
Requires(post): bash coreutils diffutils gawk grep sed util-linux
Requires(preun): bash coreutils diffutils gawk grep sed
Recommends: authselect
# In one transaction with these, it must come after them to load its policy.
OrderWithRequires: policycoreutils selinux-policy-targeted

%description
Enrolled users type their password and a code word, and the rhythm of their
typing decides whether the password is passed on to be checked. Nothing changes
for users who have not enrolled. The package includes the kd-enroll command
and the kd-agent service.

%package -n kd-askpass
Summary: Askpass helper for servers that run pam_keystroke

%description -n kd-askpass
Run by ssh, scp or sudo -A, it times the answers to pam_keystroke's prompts and
sends the timing with them. It does not use or change PAM on this machine.

%install
mkdir -p %{buildroot}
cp -r %{staged}/server/. %{staged}/client/. %{buildroot}
install -D -m644 -t %{buildroot}/usr/share/licenses/pam_keystroke %{staged}/LICENSE
install -D -m644 -t %{buildroot}/usr/share/licenses/kd-askpass %{staged}/LICENSE

%post
/usr/libexec/pam_keystroke/selinux.sh load /usr && reachable=true || reachable=false
/usr/libexec/pam_keystroke/folders.sh make || :
/usr/libexec/pam_keystroke/agent.sh start || :
if [ "$1" = 1 ]; then
    $reachable && /usr/bin/kd-enroll doctor --load /usr/lib64/security/pam_keystroke.so &&
        /usr/libexec/pam_keystroke/stack.sh enable ||
        echo 'pam_keystroke is installed but not enabled.' >&2
fi

%preun
# If this fails, rpm keeps the module, so no stack is left naming a missing file.
if [ "$1" = 0 ]; then
    /usr/libexec/pam_keystroke/stack.sh disable || exit
    /usr/libexec/pam_keystroke/agent.sh stop
    /usr/libexec/pam_keystroke/selinux.sh remove /usr
    /usr/libexec/pam_keystroke/folders.sh release
fi

%files
%license /usr/share/licenses/pam_keystroke
%doc /usr/share/doc/pam_keystroke
%config /etc/shadow-maint/userdel-post.d/pam_keystroke
/usr/bin/kd-agent
/usr/bin/kd-enroll
/usr/lib64/security/pam_keystroke.so
/usr/libexec/pam_keystroke
/usr/lib/systemd/system/kd-agent.path
/usr/lib/systemd/system/kd-agent.service
/usr/lib/systemd/system/kd-agent.socket
/usr/lib/systemd/system/polkit-agent-helper@.service.d
/usr/lib/tmpfiles.d/pam_keystroke.conf
/usr/share/bash-completion/completions/kd-enroll
/usr/share/fish/vendor_completions.d/kd-enroll.fish
/usr/share/selinux/packages/pam_keystroke.cil
/usr/share/zsh/site-functions/_kd-enroll
/usr/share/man/man5/*
/usr/share/man/man8/*

%files -n kd-askpass
%license /usr/share/licenses/kd-askpass
/usr/bin/kd-askpass
/usr/share/man/man1/*
