package register

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"postern/broker/remote"
)

// Unwrap returns the config's text with Postern taken out of the entries at the
// given indexes. It needs nothing but those entries, and keeps what the user has
// changed since, in them or elsewhere.
func (c *Config) Unwrap(indexes []int) ([]byte, error) {
	bare, err := c.focusedOn(indexes).unwrap(indexes)
	if err != nil {
		return nil, err
	}
	return bare.text, nil
}

func (c *Config) unwrap(indexes []int) (*Config, error) {
	brokered := slices.DeleteFunc(slices.Clone(indexes), func(i int) bool { return !c.Entries[i].Brokered })
	bare, err := c.rewrite(brokered, func(p *plan, i int) error {
		switch e := c.Entries[i]; {
		case e.Problem != "":
			return errors.New(e.Problem)
		case e.URL != "":
			p.unwrapRemote(e)
		default:
			p.unwrapLocal(e)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.restoreLayouts(bare, brokered), nil
}

// UnwrapWarning says what the user must still change once a brokered entry has
// its URL back. It is empty unless the entry was edited or written by hand.
func (e Entry) UnwrapWarning() string {
	gained := slices.ContainsFunc(e.Env, func(variable string) bool { return !strings.HasPrefix(variable, "POSTERN_") })
	referring := slices.ContainsFunc(e.ServeArgs.All("header"), placeholder().MatchString) || e.HeaderEnv != nil && e.Client != Codex
	switch {
	case e.URL == "":
	case e.Client == Codex && (gained || e.Dir != ""):
		return "Codex reads no config that has env or cwd beside a url; remove them"
	case referring && !e.Client.expands(e.Client.reference("NAME")):
		return string(e.Client) + " does not fill in the variables in its headers; write their values there"
	}
	return ""
}

// note returns what a --restore says of key.
func (e Entry) note(key string) string {
	for _, note := range e.ServeArgs.All(RestoreFlag) {
		if value, found := strings.CutPrefix(note, key+"="); found {
			return value
		}
	}
	return ""
}

func (p *plan) unwrapLocal(e Entry) {
	s := e.shape
	program := len(s.args.Children) - len(e.Argv)
	if s.oneArray() {
		p.do(s.args.Remove(p.text, s.args.Children[:program]...)...)
		return
	}
	command, words := p.spelling(s.args.Children[program]), 1
	// Words that were edited since are joined only if they would split the same way.
	if n, _ := strconv.Atoi(e.note("words")); n > 1 && n <= len(e.Argv) && !strings.ContainsAny(strings.Join(e.Argv[:n], ""), ` "'`) {
		command, words = quote(strings.Join(e.Argv[:n], " ")), n
	}
	p.do(s.program.Replace(command))
	switch {
	case len(e.Argv) > words || e.note("args") == "[]":
		p.do(s.args.Remove(p.text, s.args.Children[:program+words]...)...)
	case e.note("args") == "null":
		p.do(s.args.Replace("null"))
	default:
		p.do(p.syntax.remove(s.holder, s.args)...)
	}
}

// A remoteUnwrap undoes a [remoteWrap], or converts an entry written by hand.
type remoteUnwrap struct {
	*plan
	Entry
	spent   []*node  // members of env that go
	added   []member // for the entry
	removed []*node  // from the entry
}

func (p *plan) unwrapRemote(e Entry) {
	u, s := remoteUnwrap{plan: p, Entry: e}, e.shape
	if kind := s.body.Get("type"); kind != nil {
		p.do(kind.Replace(quote(cmp.Or(e.note("type"), e.Transport, e.Client.remoteType()))))
	} else if e.Client == ClaudeCode && e.note("type") == "" {
		// Written by hand, without the type that Claude Code needs for a URL.
		u.added = append(u.added, member{"type", quote(cmp.Or(e.Transport, e.Client.remoteType()))})
	}
	command := s.body.Get("command")
	urlKey := e.note("url")
	if !slices.Contains(urlKeys, urlKey) {
		urlKey = "url"
	}
	p.do(p.syntax.rename(command, urlKey)...)
	p.do(command.Replace(u.spellURL()))
	for _, key := range []string{"args", "env_vars"} {
		if value := s.body.Get(key); value != nil {
			u.removed = append(u.removed, value)
		}
	}
	u.take(layoutVariable)
	for _, key := range parkedKeys {
		if value := u.take(parkedVariable + key); value != nil && p.isValue(value.Text) {
			u.added = append(u.added, member{key, value.Text})
		}
	}
	u.restoreHeaders()
	if u.added != nil {
		p.do(p.syntax.add(s.body, command, u.added...))
	}
	p.do(p.syntax.remove(s.body, u.removed...)...)
}

// take returns one of Postern's variables, and marks it for removal.
func (u *remoteUnwrap) take(variable string) *node {
	value := u.shape.env.Get(variable)
	if value != nil && !slices.Contains(u.spent, value) {
		u.spent = append(u.spent, value)
	}
	return value
}

func (u *remoteUnwrap) spellURL() string {
	if variable := u.ServeArgs.Last("url-env"); variable != "" {
		return u.spelling(u.take(variable))
	}
	if last := lastOf(u.shape.args); last.Text == u.URL {
		return u.spelling(last)
	}
	return quote(u.URL)
}

// restoreHeaders comes last, and settles what becomes of env.
func (u *remoteUnwrap) restoreHeaders() {
	env, key := u.shape.env, u.Client.headersKey()
	others := slices.Clone(u.spent)
	var headers, forwarded []member
	var renames []edit
	for _, header := range u.ServeArgs.All("header") {
		name, value, _ := strings.Cut(header, ":")
		headers = append(headers, member{name, quote(strings.TrimSpace(value))})
	}
	for _, source := range u.ServeArgs.All("header-env") {
		name, scheme, variable := remote.SplitSource(source)
		switch value := u.take(variable); {
		case value != nil && scheme == "":
			headers = append(headers, member{name, u.spelling(value)})
			renames = append(renames, u.syntax.rename(value, name)...)
		case value != nil:
			headers = append(headers, member{name, quote(scheme + value.Text)})
		case u.Client != Codex:
			headers = append(headers, member{name, quote(scheme + u.Client.reference(variable))})
		case scheme != "":
			u.added = append(u.added, member{"bearer_token_env_var", quote(variable)})
		default:
			forwarded = append(forwarded, member{name, quote(variable)})
		}
	}
	if forwarded != nil {
		u.added = append(u.added, member{"env_http_headers", object(u.syntax, forwarded)})
	}
	allSpent := len(u.spent) > 0 && len(u.spent) == len(env.Members())
	switch {
	case allSpent && headers != nil && len(renames) == len(headers) && len(others)+len(headers) == len(u.spent):
		u.do(slices.Concat(renames, u.syntax.rename(env, key), u.syntax.remove(env, others...))...)
		return
	case allSpent:
		u.removed = append(u.removed, env)
	case u.spent != nil:
		u.do(u.syntax.remove(env, u.spent...)...)
	}
	if headers != nil {
		u.added = append(u.added, member{key, object(u.syntax, headers)})
	}
}

// isValue reports whether text is one value, and so cannot bring other members in.
func (c *Config) isValue(text string) bool {
	document := array([]string{text})
	if c.isTOML() {
		document = "value = " + document
	}
	root, _, err := c.parse([]byte(document))
	list := cmp.Or(root.Get("value"), root)
	return err == nil && len(list.Elements()) == 1 && list.Children[0].End == len(document)-1
}
