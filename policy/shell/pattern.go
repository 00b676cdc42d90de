package shell

import (
	"slices"
	"strings"
)

// A command pattern is words that spaces divide. In each, | divides choices and
// * is any text.
//
//	git push --force|-f|+* !--dry-run
//
// The first word names the program. A word that starts with a dash is a flag,
// which may stand anywhere: -f is found in -fdx too, and --output=json in
// "--output json". A word that starts with ! must match no argument. Any other
// word must match the next operand, in lower case; an argument after a flag may
// be that flag's value and so is skipped if need be. "..." skips any operands,
// and "$" says that none is left.

type rulePattern struct {
	rule    *Rule
	pattern string
}

// matchRules reports the rules with a pattern for k. It returns what the
// patterns say of its output.
func (c *checker) matchRules(k call) (printed taint) {
	patterns, seen := c.patterns[k.name]
	if !seen {
		for _, rule := range rules {
			for _, pattern := range rule.Commands {
				programs, _, _ := strings.Cut(pattern, " ")
				if (strings.Contains(programs, k.name) || strings.Contains(programs, "*")) && oneOf(programs, k.name) {
					patterns = append(patterns, rulePattern{rule, pattern})
				}
			}
		}
		c.spend(4 * stepCost)
		c.patterns[k.name] = patterns
	}
	c.spend(8 * len(patterns) * len(k.args))
	for _, p := range patterns {
		switch {
		case !k.matches(p.pattern) || k.rehearses():
		case p.rule == &printSecret:
			printed |= secret // it matters where the output goes
		default:
			c.report(p.rule, k.String())
		}
	}
	if slices.ContainsFunc(setupPrinters, k.matches) {
		printed |= shellSetup
	}
	return printed
}

// setupPrinters print settings for the shell to evaluate.
var setupPrinters = []string{
	"pyenv|rbenv|nodenv|goenv|jenv|starship|zoxide|atuin init|virtualenv-init", "ssh-agent|dircolors|dbus-launch|keychain|lesspipe",
	"direnv hook|export", "brew shellenv", "fnm|opam|docker-machine|mise|rtx|poetry env|activate|hook-env", "minikube docker-env",
	"conda|mamba|micromamba|pixi shell*", "go env", "* completion|completions", "luarocks path",
}

// matchCode reports the rules that have signs in source.
func (c *checker) matchCode(source string) {
	for _, rule := range rules {
		for _, signs := range rule.Code {
			all := true
			for group := range strings.SplitSeq(signs, " & ") {
				phrases, absent := strings.CutPrefix(group, "!")
				all = all && mentions(source, phrases) != absent
			}
			if all {
				c.report(rule, "")
			}
		}
	}
}

func (k call) matches(pattern string) bool {
	programs, pattern, _ := strings.Cut(pattern, " ")
	if !oneOf(programs, k.name) {
		return false
	}
	var operands []string
	for word := range strings.FieldsSeq(pattern) {
		if absent, negated := strings.CutPrefix(word, "!"); negated {
			if k.hasArgument(absent) {
				return false
			}
		} else if !isFlag(word) {
			operands = append(operands, word)
		} else if !k.hasArgument(word) {
			return false
		}
	}
	return matchOperands(operands, k.args)
}

// matchOperands tries all ways to read args at once, so its cost is linear.
func matchOperands(words []string, args []value) bool {
	reached := uint64(1) // bit n: the first n words can have matched
	afterFlag := false
	for _, arg := range args {
		if isFlag(arg.text) {
			afterFlag = !strings.Contains(arg.text, "=") && arg.text != "--"
			continue
		}
		var next uint64
		for n, word := range words {
			if reached&(1<<n) == 0 {
				continue
			}
			if word == "..." {
				reached |= 2 << n
			}
			if afterFlag || word == "..." {
				next |= 1 << n
			}
			if word != "..." && word != "$" && oneOf(word, strings.ToLower(arg.text)) {
				next |= 2 << n
			}
		}
		reached, afterFlag = next|reached&(1<<len(words)), false
	}
	last := len(words) - 1
	return reached>>len(words) != 0 || words[last] == "$" && reached>>last != 0
}

// hasArgument reports whether one of the choices is among the flags or operands.
func (k call) hasArgument(choices string) bool {
	for choice := range strings.SplitSeq(choices, "|") {
		for i, arg := range k.args {
			if wildcard(choice, arg.text) || isFlag(choice) && isFlag(arg.text) && k.isFlagAt(i, choice) {
				return true
			}
		}
	}
	return false
}

func (k call) isFlagAt(i int, choice string) bool {
	wantName, wantValue, valued := strings.Cut(choice, "=")
	name, text, attached := strings.Cut(k.args[i].text, "=")
	short := len(wantName) == 2 && !strings.HasPrefix(name, "--")
	switch {
	case !valued && short:
		return wantName[1] > '9' && strings.Contains(name, wantName[1:]) && len(name) <= 7
	case !valued:
		// git accepts any unambiguous start of a long flag.
		return text != "false" && (name == wantName || k.name == "git" && len(name) > 4 && strings.HasPrefix(wantName, name))
	case short && len(name) > 2 && strings.HasPrefix(name, wantName):
		text = k.args[i].text[2:]
	case name != wantName:
		return false
	case !attached && i+1 < len(k.args):
		text = k.args[i+1].text
	}
	return wildcard(wantValue, strings.ToLower(text))
}

// rehearses reports whether the call only explains itself or what it would do.
func (k call) rehearses() bool {
	for i, arg := range k.args {
		if arg.text == "--" {
			break
		}
		if i > 0 && listed("-m -o -c -e --message --push-option", k.args[i-1].text) {
			continue
		}
		if listed("--help -help --dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true --what-if --generate-cli-skeleton", arg.text) {
			return !k.hasArgument("--no-dry-run|--dry-run=false|--dry-run=none")
		}
	}
	if len(k.args) == 0 || listed("shutdown halt poweroff reboot kill pkill killall", k.name) { // -h halts, and help is a name
		return false
	}
	last := k.args[len(k.args)-1].text
	return k.args[0].text == "help" || k.name == "aws" && last == "help" && len(k.args) <= 3 ||
		len(k.args) == 1 && listed("--version -V version", last) || len(k.args) > 1 && last == "-h" && !isFlag(k.args[len(k.args)-2].text)
}
