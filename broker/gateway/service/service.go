// Package service installs the gateway as a systemd service under an account
// of its own.
package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"unicode"

	"postern/internal/atomicfile"
)

// Where the service lives.
const (
	Name     = "postern-gateway" // of the unit and of its account
	StateDir = "/var/lib/" + Name
	UnitFile = "/etc/systemd/system/" + Name + ".service"
)

// Unit returns the text of a unit that runs argv.
//
// It leaves out the hardening that restricts namespaces or masks parts of
// /proc: those would take the sandbox away from the servers.
func Unit(argv []string) (string, error) {
	words := make([]string, len(argv))
	for i, arg := range argv {
		if strings.ContainsFunc(arg, unicode.IsControl) {
			return "", fmt.Errorf("the argument %q has a control character", arg)
		}
		// systemd expands % and $ even inside quotes.
		words[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `%`, `%%`, `$`, `$$`).Replace(arg) + `"`
	}
	return `[Unit]
Description=Postern gateway
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=` + strings.Join(words, " ") + `
User=` + Name + `
Environment=POSTERN_HOME=` + StateDir + `/state
EnvironmentFile=-/etc/` + Name + `.env
StateDirectory=` + Name + `
StateDirectoryMode=0700
WorkingDirectory=` + StateDir + `
Restart=on-failure
RestartSec=3
KillMode=mixed
LimitNOFILE=65536
NoNewPrivileges=yes
ProtectSystem=full
ProtectHome=yes
PrivateTmp=yes

[Install]
WantedBy=multi-user.target
`, nil
}

// Install creates the account and the unit, and starts the service.
func Install(unit string) error {
	if os.Geteuid() != 0 {
		return errors.New("installing a service needs root; run this with sudo")
	}
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return errors.New("systemd does not run this machine; --dry-run prints the unit, and docs/gateway.md covers other systems")
	}
	var steps [][]string
	if _, err := user.Lookup(Name); err != nil {
		steps = append(steps, []string{"useradd", "--system", "--user-group", "--home-dir", StateDir, "--shell", "/usr/sbin/nologin", Name})
	}
	steps = append(steps, []string{"systemctl", "daemon-reload"}, []string{"systemctl", "enable", Name}, []string{"systemctl", "restart", Name})
	if err := atomicfile.Replace(UnitFile, []byte(unit), 0o644); err != nil {
		return err
	}
	for _, step := range steps {
		if out, err := exec.Command(step[0], step[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", strings.Join(step, " "), err, out)
		}
	}
	return nil
}
