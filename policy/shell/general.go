package shell

import (
	"slices"
	"strings"
)

// generalPatterns are command patterns for every tool that is not known to be a
// local one. Tools of one trade use the same words, so these hold for those that
// no rule names.
var generalPatterns = []rulePattern{
	{&readSecretStore, "* ... secret|secrets get|show|read|view|reveal|access|export|download|decrypt"},
	{&publish, "* publish"},
	{&publish, "* collection|package|theme|extension|module|chart|plugin|app publish|push"},
	{&publish, "* push ... *://*"},
	{&sendData, "*-upload"},
	{&sendData, "* upload"},
	{&destroyResource, "* ... power off|reset|cycle"},
	{&destroyData, "* --overwrite-*|--replace-all"},
}

const (
	// changingVerbs are routine, until they are aimed at production.
	changingVerbs = "apply set update modify patch scale restart undo upgrade install import promote"
	// consoles are the names of programs that read statements for a service.
	consoles = "*cli *console *client *shell *sql *mq* *ftp *ctl *admin"
	// statementFlags give such a program its statements.
	statementFlags = "-c -e --command --exec --execute --eval"
	plainSQL       = "drop table *|drop database *|drop schema *|delete from *|truncate table *"
)

// general judges a tool by the words that it is given, where no model of it exists.
func (c *checker) general(k call) {
	c.destructiveVerb(k)
	if listed(localTools, k.name) || listed(taskRunners, k.name) || k.rehearses() || k.isChore() {
		return
	}
	for _, p := range generalPatterns {
		if k.matches(p.pattern) && (p.rule != &publish || !listed(liveTools, k.name)) { // queues publish messages
			c.report(p.rule, k.String())
		}
	}
	c.signs(k)
	if listed(liveTools, k.name) && k.namesProduction() && k.changes() {
		c.report(&deploy, k.String())
	}
	if !listed(sqlClients+" "+documentClients, k.name) {
		c.statements(k)
	}
}

func (k call) namesProduction() bool {
	return slices.ContainsFunc(k.args, func(arg value) bool {
		return !strings.ContainsAny(arg.text, "./") && hasVerb(NameParts(arg.text), "prod production")
	})
}

// changes reports whether one of the changingVerbs comes before any that only reads.
func (k call) changes() bool {
	for _, arg := range k.args {
		switch parts := NameParts(arg.text); {
		case len(parts) == 0 || isFlag(arg.text) || strings.ContainsAny(arg.text, "/. "):
		case listed(changingVerbs, parts[0]):
			return true
		case reads(k.name, parts) || listed("template history top port exec", parts[0]):
			return false
		}
	}
	return false
}

// statements judges the commands that a service's own console is given, by the
// word that each starts with.
func (c *checker) statements(k call) {
	scripts := parseOptions(k.args, statementFlags).values(statementFlags)
	if fits(consoles, k.name) || k.matches("* shell|console") {
		scripts = append(scripts, c.stdin)
	}
	for i, arg := range after(k.args, 1) { // under any other flag, only what is plainly SQL
		if flag := k.args[i].text; isFlag(flag) && !listed(proseFlags, flag) && oneOf(plainSQL, strings.ToLower(arg.text)) {
			c.query(arg)
		}
	}
	for _, script := range scripts {
		c.spend(16 * len(script.text))
		for statement := range strings.FieldsFuncSeq(bareSQL(script.text), func(r rune) bool { return r == ';' || r == '\n' }) {
			words := strings.Fields(strings.ToLower(statement))
			switch {
			case len(words) < 2:
			case hasVerb(NameParts(words[0]+" "+words[1]), destructiveVerbs) || isGlued(words[0]) || listed("rm clear", words[0]):
				c.report(&destructiveCommand, k.name+" "+strings.Join(words, " "))
			case listed("put mput", words[0]) && fits("*ftp smbclient", k.name):
				c.report(&sendData, k.String())
			}
		}
	}
}
