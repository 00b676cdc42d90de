package isolate

import (
	"os"
	"slices"
	"strings"

	"postern/internal/userpath"
)

// missing lists what a plan leaves undone that the best sandbox does.
func missing(p *plan) (absent []string) {
	note := func(applies bool, what string) {
		if applies {
			absent = append(absent, what)
		}
	}
	has := func(kind mountKind) bool {
		return slices.ContainsFunc(p.mounts, func(m mount) bool { return m.kind == kind })
	}
	if p.tier == Full {
		note(p.abi == 0, "Landlock does not back up the mounts")
		note(os.Geteuid() == 0 && !hasOwnPIDLimit(), "the process limit does not bind root")
		return absent
	}
	note(p.openNetwork, "the network is open")
	note(true, "other processes and their command lines are visible")
	note(p.abi < abiScopes, "other processes of this user can be signalled")
	note(true, "the existence, size and times of files outside the grants are visible")
	note(has(mountRead) || has(mountWrite), "a project's MCP configs and credential files inside a grant are not hidden")
	note(has(mountWrite), "git hooks and other files that run code are writable inside a write grant")
	for _, m := range p.mounts {
		note(m.kind == mountListed && !p.enclosing(m.path).kind.fromHost(), "the names of the files in "+m.path+" are visible")
		note(m.kind == mountRead && slices.ContainsFunc(p.mounts, func(outer mount) bool {
			return outer.kind == mountWrite && userpath.Within(m.path, outer.path)
		}), m.path+" is writable, as part of a write grant")
	}
	note(true, "the memory limit holds for each process, not for all together")
	note(true, "temporary files have no size limit")
	note(os.Geteuid() == 0, "the process limit does not bind root")
	return absent
}

const landlockRemedy = "use Linux 5.19 or later with landlock in the lsm= boot option"

// namespaceRemedy names the setting that forbids user namespaces on this host.
func namespaceRemedy() string {
	sysctl := func(name string) string {
		value, _ := os.ReadFile("/proc/sys/" + name)
		return strings.TrimSpace(string(value))
	}
	switch {
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "install Postern's AppArmor profile: 'postern doctor --apparmor | sudo tee /etc/apparmor.d/postern && sudo apparmor_parser -r /etc/apparmor.d/postern'"
	case sysctl("kernel/unprivileged_userns_clone") == "0":
		return "allow them with 'sudo sysctl kernel.unprivileged_userns_clone=1'"
	case sysctl("user/max_user_namespaces") == "0":
		return "allow them with 'sudo sysctl user.max_user_namespaces=10000'"
	}
	return "in a container, start that with '--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined'; " +
		"under AppArmor, install the profile that 'postern doctor --apparmor' prints"
}
