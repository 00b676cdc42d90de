// Package shell judges a shell command by what it would run, and runs nothing.
//
// [Check] parses the command and walks it as a shell would, with values that
// may be partly unknown. It follows variables, the working folder, pipes, and
// the files and links that the command itself makes, and it unwraps programs
// that start other programs. Each program, file access and transfer that it
// arrives at is held against the [Rules].
//
// This is a reader of commands and not a sandbox: what a build tool or a
// compiled program does once started is out of its sight, and so is nearly all
// that a script on disk does.
package shell

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"postern/policy"
)

// A command past one of these limits asks.
const (
	MaxCommand = 1 << 20 // bytes of a command, and of any value in it
	maxDepth   = 200     // constructs and wrappers inside one another
	maxWork    = 1 << 26 // bytes handled, where a command counts as stepCost
	stepCost   = 1 << 11
)

// Context says where a command would run. Paths are absolute.
type Context struct {
	Dir     string // working folder
	Project string // the folder whose files are the agent's to change
	Home    string
	Temp    string // $TMPDIR, if set

	State, Binary string   // Postern's own folder and program
	Settings      []string // hook settings in other than the well-known places

	// Files is the root of the file system, for links, for what exists and for
	// the scripts that a command runs. If it is nil, paths are judged by their spelling alone.
	Files fs.FS
}

// Finding is one rule's objection.
type Finding struct {
	Rule    *Rule
	Subject string // the command, path or host that it is about
}

// Decision puts the finding in the policy's terms.
func (f Finding) Decision() policy.Decision {
	reason := "This " + f.Rule.Reason + "."
	if f.Subject != "" {
		reason = "This " + f.Rule.Reason + " (" + f.Subject + ")."
	}
	return policy.Decision{Verdict: f.Rule.Verdict, Rule: f.Rule.ID, Reason: reason, Remedy: f.Rule.Remedy}
}

// Check returns the objections to a Bash command, the strictest first and at
// most one for each rule.
func Check(command string, ctx Context) []Finding {
	return judge(ctx, func(c *checker) {
		if len(command) > MaxCommand {
			c.report(&tooComplex, "it is longer than 1 MiB")
			return
		}
		c.program(command)
		if c.branched {
			c.reset()
			c.skipBranches = true
			c.program(command)
		}
	})
}

// CheckFiles returns the objections to a tool's own access to files. A path may
// be relative, start with ~ or $HOME, or be a glob.
func CheckFiles(how Access, paths []string, ctx Context) []Finding {
	return judge(ctx, func(c *checker) {
		for _, name := range paths {
			for _, path := range c.toolPaths(name) {
				if file := (value{text: path}); how <= ReadTree {
					c.show(c.readAs(how, file))
				} else {
					c.access(how, file)
				}
			}
		}
	})
}

// CheckPatch returns the objections to applying a unified diff, or a patch in
// the form of Codex.
func CheckPatch(patch string, ctx Context) []Finding {
	return judge(ctx, func(c *checker) { c.patch(value{text: patch}) })
}

// CheckSearch returns the objections to a tool that looks for pattern in the
// files at or below path, or in those that glob names if it is not empty.
func CheckSearch(pattern, path, glob string, ctx Context) []Finding {
	return judge(ctx, func(c *checker) {
		for _, root := range c.toolPaths(path) {
			root = cmp.Or(root, ".")
			if glob != "" && !strings.HasPrefix(glob, "!") {
				c.show(c.read(value{text: root + "/" + anyDepth + "/" + baseName(glob)}))
			}
			c.show(c.search(pattern, value{text: root}))
		}
	})
}

// CheckURLs returns the objections to a tool that fetches urls.
func CheckURLs(urls []string, ctx Context) []Finding {
	return judge(ctx, func(c *checker) {
		for _, url := range urls {
			c.show(c.fetch(value{text: url}))
		}
	})
}

// checker is the state of one walk.
type checker struct {
	site
	scope    *scope
	stdin    value
	files    map[string]value  // what the command has written, by path
	links    map[string]string // the links it has made
	glancing map[string]bool   // the scripts on disk that it runs
	traps    []value           // commands that run when their script ends
	routines map[string]*routine
	defined  []*routine               // those that were replaced too
	patterns map[string][]rulePattern // by program
	located  map[string]int           // the work done when a name was last taken for a file's

	findings    []Finding
	work, depth int
	concurrent  bool // inside a pipeline or a background job
	dotGlob     bool // * matches names that start with a dot
	disposable  bool // inside a new container, whose own files do not matter

	// A branch may or may not run. If one changes a variable or the working
	// folder, the command is walked again with such changes undone.
	branched, skipBranches bool
}

// limitReached unwinds a walk that is past a limit.
type limitReached string

func judge(ctx Context, walk func(*checker)) (findings []Finding) {
	c := &checker{patterns: map[string][]rulePattern{}, located: map[string]int{}}
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case limitReached:
			c.report(&tooComplex, string(stop))
		default:
			panic(stop)
		}
		findings = c.findings
		slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Rule.Verdict, a.Rule.Verdict) })
	}()
	c.survey(ctx)
	c.reset()
	walk(c)
	return nil
}

func (c *checker) reset() {
	c.files, c.links, c.routines = map[string]value{}, map[string]string{}, map[string]*routine{}
	c.glancing, c.defined = map[string]bool{}, nil
	c.scope = &scope{dir: place{path: c.dir, spelt: c.dir, relative: true}}
}

func (c *checker) report(rule *Rule, subject string) {
	if !slices.ContainsFunc(c.findings, func(f Finding) bool { return f.Rule == rule }) {
		c.findings = append(c.findings, Finding{rule, display(subject)})
	}
}

func (c *checker) spend(work int) {
	if c.work += work; c.work > maxWork {
		panic(limitReached("it expands to too much"))
	}
}

// descend counts one level of nesting, until the function it returns is called.
func (c *checker) descend() func() {
	if c.depth++; c.depth > maxDepth {
		panic(limitReached("it is nested too deeply"))
	}
	return func() { c.depth-- }
}

// show judges output that reaches the agent.
func (c *checker) show(out value) {
	if out.is(secret) && !out.is(credential) {
		c.report(&printSecret, "")
	}
}
