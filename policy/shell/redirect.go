package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// sink is a file that a statement's output goes to.
type sink struct {
	file   value
	how    Access
	stdout bool
}

// redirect sets the statement's input, and returns where its output goes.
func (c *checker) redirect(redirects []*syntax.Redirect) (sinks []sink) {
	for _, r := range redirects {
		if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
			c.stdin = c.hereDocument(r)
			continue
		}
		target := c.word(r.Word)
		stdout := r.N == nil || r.N.Value == "1"
		_, err := strconv.Atoi(strings.TrimSuffix(target.text, "-"))
		descriptor := err == nil || target.text == "-"
		switch r.Op {
		case syntax.WordHdoc:
			c.stdin = target.with(target.text + "\n")
		case syntax.DplIn:
			if target.text != "0" && target.text != "-" {
				c.stdin = opaque(c.files[openSocket].taint)
			}
		case syntax.RdrIn:
			c.stdin = c.read(target)
		case syntax.RdrInOut:
			c.stdin = c.read(target)
			sinks = append(sinks, sink{target, Edit, false})
		case syntax.AppOut, syntax.AppAll:
			sinks = append(sinks, c.targets(r.Word, target, Edit, stdout)...)
		default:
			if r.Op != syntax.DplOut || !descriptor {
				sinks = append(sinks, c.targets(r.Word, target, Overwrite, stdout)...)
			} else if socket, ok := c.files[openSocket]; ok && stdout && target.text != "2" {
				sinks = append(sinks, sink{socket, Edit, true})
			}
		}
		if socketHost(target.text) != "" {
			c.files[openSocket] = value{target.text, downloaded}
		}
	}
	return sinks
}

// targets expands braces in a target, since zsh writes to each of them.
func (c *checker) targets(word *syntax.Word, whole value, how Access, stdout bool) (sinks []sink) {
	files := []value{whole}
	if strings.Contains(whole.text, "{") {
		files = c.fields([]*syntax.Word{word})
	}
	for _, file := range files {
		sinks = append(sinks, sink{file, how, stdout})
	}
	return sinks
}

func (c *checker) hereDocument(r *syntax.Redirect) value {
	if r.Hdoc == nil {
		return value{}
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return value{text: r.Hdoc.Lit()}
	}
	return c.text(r.Hdoc.Parts, true)
}

// drain sends out to the sinks, and returns what is left for the pipe.
func (c *checker) drain(out value, sinks []sink) value {
	left := out
	for _, s := range sinks {
		content := opaque(0)
		if s.stdout {
			content = out
		}
		if c.write(s.how, s.file, content); s.stdout && !fits("/dev/std* /dev/tty /dev/fd/? /proc/self/fd/*", s.file.text) {
			left = value{}
		}
	}
	return left
}

// openSocket is where the files table keeps the last socket that was opened,
// for a later redirection that names its descriptor.
const openSocket = "socket"

// socketHost returns the host of Bash's /dev/tcp/HOST/PORT.
func socketHost(path string) string {
	if !fits("/dev/tcp/* /dev/udp/*", path) {
		return ""
	}
	host, _, _ := strings.Cut(path[len("/dev/tcp/"):], "/")
	return host
}
