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
	Home     = StateDir + "/state" // its POSTERN_HOME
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
Type=notify
ExecStart=` + strings.Join(words, " ") + `
User=` + Name + `
Environment=POSTERN_HOME=` + Home + `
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

// Install creates the account, and the unit for every boot from now on.
func Install(unit string) error {
	if os.Geteuid() != 0 {
		return errors.New("installing a service needs root; run this with sudo")
	}
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return errors.New("systemd does not run this machine; --dry-run prints the unit, and docs/gateway.md covers other systems")
	}
	if _, err := user.Lookup(Name); err != nil {
		if err := run("useradd", "--system", "--user-group", "--home-dir", StateDir, "--shell", "/usr/sbin/nologin", Name); err != nil {
			return err
		}
	}
	if err := atomicfile.Replace(UnitFile, []byte(unit), 0o644); err != nil {
		return err
	}
	// systemd would make this only at the first start, which may need an issuer in it.
	if err := run("install", "--directory", "--owner", Name, "--group", Name, "--mode", "0700", StateDir); err != nil {
		return err
	}
	return run("systemctl", "enable", Name) // which also reloads the units
}

// Start starts the service anew, and returns once it listens.
func Start() error {
	if run("systemctl", "restart", Name) != nil {
		return fmt.Errorf("the service is installed but did not start; see why with 'journalctl -u %s'", Name)
	}
	return nil
}

func run(argv ...string) error {
	if out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", strings.Join(argv, " "), err, out)
	}
	return nil
}
