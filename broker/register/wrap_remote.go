package register

import (
	"fmt"
	"slices"
	"strings"

	"postern/broker/remote"
	"postern/broker/remote/endpoint"
	"postern/internal/jsonedit"
)

// A remote entry's secrets stay out of its arguments, in these variables.
const (
	urlVariable    = "POSTERN_URL"
	headerVariable = "POSTERN_HEADER_" // and the header's name
	parkedVariable = "POSTERN_WAS_"    // and one of parkedKeys
	layoutVariable = "POSTERN_LAYOUT"  // see layout.go
)

// parkedKeys are those of a remote entry that a client would refuse or misread
// beside Postern's command.
var parkedKeys = []string{"oauth", "auth", "scopes", "oauth_resource", "transportType", "args", "env_vars"}

// forwardedHeaderKeys are Codex's ways to take a header from its own environment.
var forwardedHeaderKeys = []string{"bearer_token_env_var", "env_http_headers"}

// A remoteWrap turns a remote entry into a local one. The URL's member becomes
// the command and the headers become the environment, where their values stay
// as they are for the client to expand.
type remoteWrap struct {
	*plan
	Entry
	flags     Flags
	env       *node    // where variables go; nil until there is one
	variables []member // for env
	added     []member // for the entry
	removed   []*node  // from the entry
}

func (p *plan) wrapRemote(e Entry, postern string, flags Flags, layout string) {
	w := remoteWrap{plan: p, Entry: e, flags: flags, env: e.shape.env}
	w.noteShape()
	w.moveHeaders()
	if e.Client == Codex {
		w.forwardHeaders()
	}
	w.replaceURL(postern)
	if layout != "" {
		w.variables = append(w.variables, member{layoutVariable, quote(layout)})
	}
	switch {
	case w.variables == nil:
	case w.env == nil:
		w.added = append(w.added, member{e.Client.envKey(), object(p.syntax, w.variables)})
	case isNull(w.env):
		p.do(w.env.Replace(object(p.syntax, w.variables)))
	default:
		p.do(p.syntax.add(w.env, lastOf(w.env), w.variables...))
	}
	if w.added != nil {
		p.do(p.syntax.add(e.shape.body, e.shape.url, w.added...))
	}
	p.do(p.syntax.remove(e.shape.body, w.removed...)...)
}

// reflagRemote changes an entry that is brokered already. It is not unwrapped for
// that, since a URL's entry has no place for all that a command's may have gained:
// forwarded variables, or a header that serve expands itself.
func (p *plan) reflagRemote(e Entry, w Wrapping) {
	s, flags := e.shape, w.Flags.Without(targetFlags...)
	if e.note("type") == remote.SSE && !flags.Has("transport") {
		flags = flags.With("transport", remote.SSE)
	}
	items, words := serveItems(flags), s.words()[2:] // after the program and "serve"
	for _, flag := range e.ServeArgs.split() {
		if flag.Has(targetFlags...) {
			for _, word := range words[:len(flag)] {
				items = append(items, p.spelling(word))
			}
		}
		words = words[len(flag):]
	}
	if s.oneArray() {
		items = slices.Insert(items, 0, quote(w.Postern))
	} else {
		p.do(s.program.Replace(quote(w.Postern)))
	}
	p.do(s.args.Replace(array(items)))
}

// noteShape sets aside what only a remote entry has.
func (w *remoteWrap) noteShape() {
	s := w.shape
	if kind := s.body.Get("type"); kind != nil {
		w.flags = w.flags.With(RestoreFlag, "type="+kind.Text)
		w.do(kind.Replace(quote(w.Client.localType())))
	} else if w.Client == ClaudeCode {
		w.flags = w.flags.With(RestoreFlag, "type=none")
	}
	if s.url.Key != "url" {
		w.flags = w.flags.With(RestoreFlag, "url="+s.url.Key)
	}
	if w.Transport != "" && !w.flags.Has("transport") {
		w.flags = w.flags.With("transport", w.Transport)
	}
	for _, key := range parkedKeys {
		if value := s.body.Get(key); value != nil {
			w.removed = append(w.removed, value)
			w.variables = append(w.variables, member{parkedVariable + key, quote(w.respell(value))})
		}
	}
}

// moveHeaders renames the headers in place where it can, which keeps their comments.
func (w *remoteWrap) moveHeaders() {
	headers := w.shape.headers
	switch {
	case headers == nil:
	case w.env != nil || len(headers.Members()) == 0 || w.syntax.dotted(headers):
		w.removed = append(w.removed, headers)
	default:
		w.env = headers
		w.do(w.syntax.rename(headers, w.Client.envKey())...)
	}
	taken := map[string]bool{}
	var sources []string
	for _, header := range headers.Members() {
		variable := variableFor(header.Key, taken)
		sources = append(sources, header.Key+"="+variable)
		if w.env == headers {
			w.do(w.syntax.rename(header, variable)...)
		} else {
			w.variables = append(w.variables, member{variable, w.spelling(header)})
		}
	}
	w.flags = w.flags.With("header-env", sources...)
}

// forwardHeaders has Codex pass Postern the variables that it took headers from.
func (w *remoteWrap) forwardHeaders() {
	for _, key := range forwardedHeaderKeys {
		if value := w.shape.body.Get(key); value != nil {
			w.removed = append(w.removed, value)
		}
	}
	var names []string
	for _, source := range w.HeaderEnv {
		_, _, variable := remote.SplitSource(source)
		names = append(names, quote(variable))
	}
	if names != nil {
		w.flags = w.flags.With("header-env", w.HeaderEnv...)
		w.added = append(w.added, member{"env_vars", array(names)})
	}
}

func (w *remoteWrap) replaceURL(postern string) {
	url := w.shape.url
	items := append(serveItems(w.flags), quote("--url"), w.spelling(url))
	if !endpoint.IsPlain(w.URL) {
		items = serveItems(w.flags.With("url-env", urlVariable))
		w.variables = append(w.variables, member{urlVariable, w.spelling(url)})
	}
	w.do(w.syntax.rename(url, "command")...)
	if w.Client == OpenCode {
		w.do(url.Replace(array(slices.Insert(items, 0, quote(postern)))))
		return
	}
	w.do(url.Replace(quote(postern)))
	w.added = slices.Insert(w.added, 0, member{"args", array(items)})
}

// variableFor names the variable for a header, avoiding the names taken.
func variableFor(header string, taken map[string]bool) string {
	stem := headerVariable + strings.Map(func(r rune) rune {
		if strings.ContainsRune(nameCharacters, r) {
			return r
		}
		return '_'
	}, strings.ToUpper(header))
	name := stem
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	taken[name] = true
	return name
}

// respell writes a value on one line, without its comments.
func (c *Config) respell(n *node) string {
	var members []member
	var elements []string
	for _, child := range n.Children {
		value := c.respell(child)
		members, elements = append(members, member{child.Key, value}), append(elements, value)
	}
	switch n.Kind {
	case jsonedit.Object:
		return object(c.syntax, members)
	case jsonedit.Array:
		return array(elements)
	}
	return c.spelling(n)
}

func lastOf(n *node) *node {
	if len(n.Children) == 0 {
		return nil
	}
	return n.Children[len(n.Children)-1]
}
