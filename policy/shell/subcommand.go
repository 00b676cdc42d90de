package shell

import (
	"slices"
	"strings"
)

// harmlessSubcommands of postern change nothing and reveal no secret.
var harmlessSubcommands = []string{
	"version", "help", "completion", "status", "doctor", "key", "check", "verify", "receipt", "select",
	"log show", "lock status", "lock diff", "lock check", "policy show", "policy templates", "scitt verify",
}

// loosening are the subcommands that an agent could gain by.
const loosening = "approve resume allow policy lock hook register unregister init keygen login serve run"

// Their harmless flags are listed too, so that a new flag is denied until
// someone has looked at it. "lock check --update", for one, approves changes.
const (
	harmlessSwitches = "--json --help -h --rules --all --text --apparmor --sessions --unverified --follow -f"
	harmlessValued   = `--file --config --policy --lock --index --disclosure --receipt --out --root --receipts --key --pubkey --tip
		--witness-key --prove --anchor --budget --allow-tool --ask-tool --last --since --until --session --server --tenant --method
		--tool --rule --verdict --outcome --faster --slower`
)

// postern judges a call of Postern itself.
func (c *checker) postern(k call) value {
	opts := parseOptions(k.args, harmlessValued)
	subcommand := join(opts.operands, " ").text + " "
	if !isHarmless(k, subcommand, opts) {
		c.report(&guardCommand, k.String())
		return opaque(0)
	}
	for _, file := range opts.values("--file --config --policy --lock --index --disclosure") {
		c.access(Read, file)
	}
	for _, file := range opts.values("--receipt --out") {
		c.access(Replace, file)
	}
	for _, folder := range opts.values("--root") {
		c.access(ReadTree, folder)
	}
	if opts.first() == "lock" && opts.has("--config") {
		c.report(&changeMCPConfig, k.String()) // checking starts the servers that the file names
	}
	if strings.HasPrefix(subcommand, "lock diff ") && !opts.has("--help -h") {
		c.report(&readHeldText, "")
	}
	if opts.first() == "completion" {
		return opaque(shellSetup)
	}
	return opaque(0)
}

func isHarmless(k call, subcommand string, opts options) bool {
	switch flags := slices.IndexFunc(k.args, func(arg value) bool { return isFlag(arg.text) }); {
	case len(k.args) == 0:
		return true
	case !listed("check verify", opts.first()) && isPattern(subcommand), opts.first() == "lock" && !join(k.args, " ").known():
		return false // it could stand for any flag
	case flags == 0 && len(k.args) == 1 && listed("--version -v", k.args[0].text):
		return true
	case flags == len(k.args)-1 && listed("--help -h", k.args[flags].text):
		return flags < 2 || !listed("serve run tools", opts.first()) // these leave a flag after a program to that program
	}
	return slices.ContainsFunc(harmlessSubcommands, func(name string) bool { return strings.HasPrefix(subcommand, name+" ") }) &&
		!slices.ContainsFunc(opts.flags, func(f flag) bool { return !listed(harmlessSwitches+" "+harmlessValued, f.name) })
}
