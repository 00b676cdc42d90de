package register

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"postern/broker/remote"
	"postern/broker/remote/endpoint"
	"postern/internal/jsonedit"
)

// Entry is one server in a config. Its strings are as the file has them, with
// their placeholders; [Entry.Expand] fills those in.
//
// For a brokered entry, Argv, URL and Headers describe the server behind Postern.
type Entry struct {
	Name     string
	Client   Client
	Path     string // of the config
	Line     int    // of its name, from 1
	Project  string // the folder of the project that the entry is for, if any
	Local    bool   // in a local scope of Claude Code: for Project, but in the user's file
	Disabled bool
	Problem  string // why it can be neither started nor brokered; empty if it can

	AutoApproved []string // tools that the client calls without asking; "*" for all

	Argv    []string
	Dir     string
	Env     []string // NAME=VALUE
	EnvFile string
	Forward []string // names that the client passes on from its own environment

	URL       string
	Headers   []string // "Name: value"
	HeaderEnv []string // Name=VARIABLE or Name=Bearer VARIABLE, as for --header-env
	Transport string   // "sse" if the entry asks for the older transport

	Brokered  bool
	Postern   string // the command of a brokered entry
	ServeArgs Flags  // what follows "serve", without the server's own command

	shape        shape
	serveHeaders int // how many of Headers, the first, are from --header, which serve expands
}

// shape is where an entry's parts are. Any of them but entry and body may be nil.
type shape struct {
	entry   *node
	body    *node // has the type, and the command or the URL: entry, or Cline's "transport" object
	holder  *node // has the program, its arguments and env: body, or Zed's older "command" object
	program *node // a string; in OpenCode the first element of args
	args    *node
	env     *node
	url     *node
	headers *node
}

// ServerName returns the name that a brokered entry gives its server in the
// policy, the lock and the log. It is empty if serve derives one.
func (e Entry) ServerName() string { return e.ServeArgs.Last("name") }

// Label names the entry for a person.
func (e Entry) Label() string {
	if e.Local {
		return fmt.Sprintf("%s (in %s)", e.Name, e.Project)
	}
	return e.Name
}

func (c *Config) readEntry(n *node, list serverList) Entry {
	s := findShape(n, list.client)
	e := Entry{
		Name: n.Key, Client: list.client, Path: c.File.Path, Project: cmp.Or(list.scope, c.Project), Local: list.scope != "",
		Disabled: n.Get("disabled").String() == "true" || n.Get("enabled").String() == "false",
		Dir:      s.body.Get("cwd").String(), EnvFile: n.Get("envFile").String(),
		shape: s,
	}
	e.Env = pairs(e.shape.env, "=")
	for _, name := range n.Get("env_vars").Elements() {
		e.Forward = append(e.Forward, cmp.Or(name.Get("name"), name).String())
	}
	for _, tool := range slices.Concat(n.Get("autoApprove").Elements(), n.Get("alwaysAllow").Elements()) {
		e.AutoApproved = append(e.AutoApproved, tool.Text)
	}
	if n.Get("trust").String() == "true" {
		e.AutoApproved = []string{"*"}
	}
	if e.Problem = e.shape.problem(); e.Problem != "" {
		return e
	}
	if e.shape.url != nil {
		e.readRemote()
		return e
	}
	for _, word := range e.shape.words() {
		e.Argv = append(e.Argv, word.Text)
	}
	if isServe(e.Argv) {
		e.readBrokered()
	} else if line := c.commandLine(e.shape); line != nil {
		e.Argv = append(line, e.Argv[1:]...)
	}
	return e
}

var urlKeys = []string{"url", "httpUrl", "serverUrl"}

func findShape(entry *node, client Client) shape {
	body := entry
	if nested := entry.Get("transport"); isEntry(nested) {
		body = nested
	}
	s := shape{entry: entry, body: body, holder: body, program: body.Get("command"), headers: body.Get(client.headersKey())}
	if s.program.Members() != nil {
		s.holder, s.program = s.program, s.program.Get("path")
	}
	s.args, s.env = s.holder.Get("args"), s.holder.Get(client.envKey())
	if words := s.program.Elements(); words != nil {
		s.args, s.program = s.program, words[0]
	}
	for _, key := range urlKeys {
		s.url = cmp.Or(s.url, body.Get(key))
	}
	return s
}

// oneArray says whether the program is the first element of args, as in OpenCode.
func (s shape) oneArray() bool { return slices.Index(s.args.Elements(), s.program) == 0 }

// words returns the program and its arguments.
func (s shape) words() []*node {
	if s.oneArray() {
		return s.args.Children
	}
	return append([]*node{s.program}, s.args.Elements()...)
}

func (s shape) problem() string {
	var targets []string
	members := s.entry.Members()
	if s.body != s.entry {
		members = slices.Concat(members, s.body.Members())
	}
	for _, m := range members {
		if m.Key == "command" || slices.Contains(urlKeys, m.Key) {
			targets = append(targets, m.Key)
		}
	}
	target := cmp.Or(s.url, s.program)
	switch {
	case len(targets) == 0:
		return "it has neither a command nor a URL, so the client starts it in some other way"
	case len(targets) > 1:
		return fmt.Sprintf("it has both %q and %q, and clients differ on which counts; remove one", targets[0], targets[1])
	case target.String() == "" || target.Kind != jsonedit.String:
		return fmt.Sprintf("%q must be a string that is not empty", targets[0])
	case !holdsScalars(s.args, jsonedit.Array):
		return `"args" must be a list of strings`
	case !holdsScalars(s.env, jsonedit.Object), !holdsScalars(s.headers, jsonedit.Object):
		return "its environment and headers must be objects of strings"
	}
	return ""
}

func isNull(n *node) bool { return n == nil || n.Kind == jsonedit.Scalar && n.Text == "null" }

func holdsScalars(n *node, kind jsonedit.Kind) bool {
	return isNull(n) || n.Kind == kind && !slices.ContainsFunc(n.Children, func(child *node) bool {
		return child.Kind == jsonedit.Array || child.Kind == jsonedit.Object
	})
}

func pairs(object *node, separator string) []string {
	var joined []string
	for _, m := range object.Members() {
		if !isNull(m) {
			joined = append(joined, m.Key+separator+m.Text)
		}
	}
	return joined
}

func (e *Entry) readRemote() {
	entry := e.shape.body
	e.URL, e.Headers = e.shape.url.Text, pairs(e.shape.headers, ": ")
	if e.Client == Codex {
		if variable := entry.Get("bearer_token_env_var").String(); variable != "" {
			e.HeaderEnv = append(e.HeaderEnv, "Authorization=Bearer "+variable)
		}
		e.HeaderEnv = append(e.HeaderEnv, pairs(entry.Get("env_http_headers"), "=")...)
	}
	if entry.Get("type").String() == "sse" {
		e.Transport = "sse"
	}
	_, urlErr := endpoint.Parse(e.URL)
	switch {
	case entry.Get("type").String() == "ws" || strings.HasPrefix(e.URL, "ws"):
		e.Problem = "Postern does not speak WebSocket"
	case urlErr != nil && !placeholder().MatchString(e.URL):
		e.Problem = urlErr.Error()
	case entry.Get("headersHelper") != nil, cmp.Or(entry.Get("authProviderType").String(), "dynamic_discovery") != "dynamic_discovery":
		e.Problem = "the client works out its credentials, which Postern cannot do; give it a header instead"
	}
}

// isServe recognises `postern serve`. A teammate's copy may still have the name
// that it was downloaded by.
func isServe(argv []string) bool {
	if len(argv) < 2 || argv[1] != "serve" {
		return false
	}
	self, _ := os.Executable()
	name := programName(argv[0])
	return name == "postern" || sameFile(argv[0], self) || strings.HasPrefix(name, "postern") && Flags(argv[2:]).Has(ToolFlags...)
}

func (e *Entry) readBrokered() {
	words := e.Argv[2:]
	e.Brokered, e.Postern, e.ServeArgs, e.Argv = true, e.Argv[0], words, nil
	if end := slices.Index(words, "--"); end >= 0 {
		e.ServeArgs, e.Argv = words[:end:end], words[end+1:]
	}
	e.URL, e.Headers, e.Transport = e.ServeArgs.Last("url"), e.ServeArgs.All("header"), e.ServeArgs.Last("transport")
	e.serveHeaders = len(e.Headers)
	if variable := e.ServeArgs.Last("url-env"); variable != "" {
		e.URL = e.shape.env.Get(variable).String()
	}
	for _, source := range e.ServeArgs.All("header-env") {
		header, scheme, variable := remote.SplitSource(source)
		if value := e.shape.env.Get(variable); value != nil {
			e.Headers = append(e.Headers, header+": "+scheme+value.Text)
		} else {
			e.HeaderEnv = append(e.HeaderEnv, source)
		}
	}
	if (len(e.Argv) == 0) == (e.URL == "") {
		e.Problem = "its `postern serve` needs either a command after -- or a URL"
	}
}
