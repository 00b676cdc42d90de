package shell

import (
	"errors"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// routine is a function that the command defines.
type routine struct {
	name            string
	body            *syntax.Stmt
	alias           bool
	running, called bool
}

// program walks a whole command.
func (c *checker) program(command string) {
	c.show(c.script(value{text: command}))
	// An agent's shell may outlive the command, and with it a function.
	for i := 0; i < len(c.defined); i++ { // the list may grow
		if r := c.defined[i]; !r.called {
			c.invoke(r, []value{opaque(0), opaque(0), opaque(0)})
		}
	}
}

func (c *checker) define(r *routine) {
	c.routines[r.name], c.defined = r, append(c.defined, r)
}

// script walks shell source in the current scope, and returns its output.
func (c *checker) script(source value) value {
	switch {
	case source.is(downloaded):
		c.report(&runDownload, "")
		return opaque(0)
	case source.is(decoded):
		c.report(&runHidden, "")
	case source.is(shellSetup) && strings.TrimSpace(source.text) == unknown:
		return value{}
	}
	c.spend(stepCost + 8*len(source.text))
	if strings.Contains(source.text, "\r") {
		// To the parser a carriage return is white space, and to Bash a letter. Both readings count.
		c.child(source.with(strings.ReplaceAll(source.text, "\r", "␍")), nil)
	}
	// A shell runs the lines before a syntax error, so those are walked too.
	var stmts []*syntax.Stmt
	for stmt, err := range syntax.NewParser().StmtsSeq(shallowReader{strings.NewReader(source.text)}) {
		if err != nil {
			c.report(&unparsable, err.Error()) // and no break: the parser may yield it twice
		} else {
			stmts = append(stmts, stmt)
		}
	}
	earlier := len(c.traps)
	out := c.stmts(stmts)
	for i := earlier; i < len(c.traps); i++ {
		c.child(c.traps[i], nil)
	}
	c.traps = c.traps[:earlier]
	return out
}

// shallowReader stops the parser, which recurses without a limit of its own,
// before it overflows the stack. That would be fatal, and no panic.
type shallowReader struct{ source *strings.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const deepestStack = 20 * maxDepth
	var caller [1]uintptr
	if runtime.Callers(deepestStack, caller[:]) > 0 {
		return 0, errors.New("it is nested too deeply")
	}
	return r.source.Read(p)
}

func (c *checker) stmts(list []*syntax.Stmt) value {
	outs := make([]value, len(list))
	for i, stmt := range list {
		outs[i] = c.stmt(stmt)
	}
	return join(outs, "")
}

func (c *checker) stmt(stmt *syntax.Stmt) value {
	defer c.descend()()
	c.spend(stepCost / 8)
	defer func(stdin value, concurrent bool) { c.stdin, c.concurrent = stdin, concurrent }(c.stdin, c.concurrent)
	if stmt.Background {
		c.concurrent = true
		defer c.subshell()()
	}
	sinks := c.redirect(stmt.Redirs)
	if stmt.Cmd == nil { // as in $(<file)
		return c.drain(c.stdin, sinks)
	}
	return c.drain(c.command(stmt.Cmd), sinks)
}

func (c *checker) command(cmd syntax.Command) value {
	switch cmd := cmd.(type) {
	case *syntax.CallExpr:
		return c.simple(cmd)
	case *syntax.BinaryCmd:
		return c.chain(cmd)
	case *syntax.Block:
		return c.stmts(cmd.Stmts)
	case *syntax.Subshell:
		defer c.subshell()()
		return c.stmts(cmd.Stmts)
	case *syntax.IfClause:
		outs := []value{c.stmts(cmd.Cond), c.maybe(cmd.Then)}
		if cmd.Else != nil {
			defer c.descend()()
			outs = append(outs, c.branch(func() value { return c.command(cmd.Else) }))
		}
		return join(outs, "")
	case *syntax.CaseClause:
		c.word(cmd.Word)
		var outs []value
		for _, item := range cmd.Items {
			c.fields(item.Patterns)
			outs = append(outs, c.maybe(item.Stmts))
		}
		return join(outs, "")
	case *syntax.WhileClause:
		return c.whileLoop(cmd)
	case *syntax.ForClause:
		return c.forLoop(cmd)
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			c.define(&routine{name: cmd.Name.Value, body: cmd.Body})
		}
	case *syntax.DeclClause:
		return c.declare(cmd)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return c.stmt(cmd.Stmt)
		}
	case *syntax.CoprocClause:
		defer c.subshell()()
		c.stmt(cmd.Stmt)
	default:
		c.substitutions(cmd)
	}
	return value{}
}

func (c *checker) maybe(list []*syntax.Stmt) value {
	return c.branch(func() value { return c.stmts(list) })
}

// chain walks a pipeline, or a list joined by && and ||.
func (c *checker) chain(cmd *syntax.BinaryCmd) value {
	isPipe := func(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }
	links := []*syntax.Stmt{cmd.Y}
	for {
		left, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(cmd) || len(cmd.X.Redirs) > 0 {
			break
		}
		links, cmd = append(links, left.Y), left
	}
	links = append(links, cmd.X)
	slices.Reverse(links)
	if !isPipe(cmd) {
		return join([]value{c.stmt(links[0]), c.maybe(links[1:])}, "")
	}
	c.concurrent = true
	for _, link := range links {
		leave := c.subshell()
		c.stdin = c.stmt(link)
		leave()
	}
	return c.stdin
}

// whileLoop walks the body once, or once for each line that the condition reads.
func (c *checker) whileLoop(loop *syntax.WhileClause) value {
	inputs := []value{c.stdin}
	if lines := c.stdin.lines(); len(lines) > 1 && slices.ContainsFunc(loop.Cond, readsLine) {
		inputs = lines
	}
	var outs []value
	for _, c.stdin = range inputs {
		outs = append(outs, c.stmts(loop.Cond), c.maybe(loop.Do))
	}
	return join(outs, "")
}

func readsLine(stmt *syntax.Stmt) bool {
	for node := range syntax.Preorder(stmt) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "read" {
			return true
		}
	}
	return false
}

func (c *checker) forLoop(loop *syntax.ForClause) value {
	iter, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		c.substitutions(loop.Loop)
		return c.maybe(loop.Do)
	}
	items := c.fields(iter.Items)
	if !iter.InPos.IsValid() {
		items, _ = c.scope.get("@")
	}
	if len(items) == 0 {
		items = []value{opaque(0)}
	}
	outs := make([]value, len(items))
	for i, item := range items {
		c.scope.set(iter.Name.Value, item)
		outs[i] = c.stmts(loop.Do)
	}
	return join(outs, "")
}

// substitutions walks the commands inside a test or an arithmetic expression.
func (c *checker) substitutions(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		word, ok := node.(*syntax.Word)
		if ok {
			c.subscripts(c.word(word))
		}
		return !ok
	})
}

// subscripts judges text that Bash evaluates as arithmetic, where it runs the
// substitutions in an array index even if they were quoted.
func (c *checker) subscripts(text value) {
	if _, index, ok := strings.Cut(text.text, "[$("); ok {
		if end := strings.LastIndex(index, ")]"); end >= 0 {
			c.child(text.with(index[:end]), nil)
		}
	}
}

func (c *checker) invoke(r *routine, args []value) value {
	if r.running {
		if c.concurrent && !r.alias {
			c.report(&forkBomb, r.name)
		}
		return opaque(0)
	}
	outer, wasSet := c.scope.get("@")
	concurrent := c.concurrent
	c.scope.set("@", args...)
	r.running, r.called, c.concurrent = true, true, false
	out := c.stmt(r.body)
	r.running, c.concurrent = false, concurrent
	if c.scope.set("@", outer...); !wasSet {
		delete(c.scope.vars, "@")
	}
	return out
}

// child walks source in a new shell that has the given arguments.
func (c *checker) child(source value, args []value) value {
	defer c.subshell()()
	c.scope.set("@", args...)
	return c.script(source)
}
