package shell

import (
	"iter"
	"slices"
	"strings"
)

const (
	// proseFlags take text, or a key that the program uses and does not show.
	proseFlags = `-m --message --title --body --notes --description --comment --grep --search --query --filter -k
		--kubeconfig --identity --identity-file --private-key --key-file --ssh-key --ssh-key-file --cert --key --cacert --userconfig
		--config-file --defaults-file --netrc-file --exclude --ignore --ignore-pattern`
	// namePrograms open none of the files that they are given, but as their model says.
	namePrograms = `echo printf ls stat test [ du df tree namei lsof getfacl lsattr realpath readlink dirname basename which
		find fd fdfind cd pushd postern`
	// textPrograms take patterns and scripts, which may look like a file's name.
	textPrograms = "grep egrep fgrep zgrep rg ag ack sed awk jq gojq yq tr " + inertPrograms
	// lookingGitVerbs leave the files that they name as they are, or have a model.
	lookingGitVerbs = `diff show log status grep commit reset rm restore ls-files ls-tree check-ignore check-attr update-index
		rev-list shortlog cat-file`
)

// fileArguments yields the arguments that could name a file, each with whether
// it is the value of one of the proseFlags.
func (c *checker) fileArguments(k call) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for i, arg := range k.args {
			text, prose := arg.text, i > 0 && listed(proseFlags, k.args[i-1].text)
			if name, attached, ok := strings.Cut(text, "="); ok {
				text, prose = c.tilde(attached), prose || listed(proseFlags, name)
			} else if isFlag(text) {
				if text, prose = text[2:], listed(proseFlags, text[:2]); !fits("/* .*", text) {
					continue
				}
			}
			text = strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(text, "@"), "file://"), "fileb://")
			sentence := strings.ContainsAny(text, " \n") && !strings.HasPrefix(text, "/")
			if text != "" && !sentence && !strings.Contains(text, "://") && !yield(text, prose) {
				return
			}
		}
	}
}

// mention judges the arguments of a program that nothing more is known of, as
// files that it may read or change.
func (c *checker) mention(k call) {
	for name, prose := range c.fileArguments(k) {
		if !prose {
			c.access(Mention, value{text: name})
		}
	}
}

// leftovers holds against the guard each argument that nothing has looked at
// since the work stood at start. No model knows every flag of its program, and
// one that it misses must not open Postern's files.
func (c *checker) leftovers(k call, start int) {
	takesText := listed(textPrograms, k.name) ||
		k.name == "git" && listed(lookingGitVerbs, leadingOptions(k.args, gitValued).first())
	for name, prose := range c.fileArguments(k) {
		switch {
		case c.located[name] > start:
		case listed(namePrograms, k.name):
			c.located[name] = c.work // nor is it left over for a wrapper
		default:
			if p := c.locate(name, true); p.path == c.key {
				c.report(&guardKey, p.spelt)
			} else if !prose && !takesText {
				c.guard(Mention, p)
			}
		}
	}
}

// mentionWords holds against the guard each word in the commands of an editor
// or an embedded database, which can open any file.
func (c *checker) mentionWords(commands value) {
	for word := range strings.FieldsFuncSeq(commands.text, func(r rune) bool { return strings.ContainsRune(" \t\n'\"(),;", r) }) {
		c.guard(Mention, c.locate(c.tilde(word), true))
	}
}

// embedded judges the command that an unknown program seems to start: one of
// Postern's, or one that follows --.
func (c *checker) embedded(k call) {
	for i, arg := range k.args {
		rest := k.args[i+1:]
		switch {
		case len(rest) == 0 || i > 0 && listed(proseFlags, k.args[i-1].text):
		case baseName(arg.text) == "postern" && listed(loosening, rest[0].text):
			c.postern(call{"postern", rest})
			return
		case arg.text == "--" && len(rest) > 1 && !isPattern(rest[0].text) && !strings.ContainsAny(rest[0].text, "./") && !isFlag(rest[0].text) &&
			!slices.ContainsFunc([]string{localTools, taskRunners}, func(tools string) bool { return listed(tools, k.name) }):
			c.run(rest)
			return
		}
	}
}
