package policy

import (
	"cmp"
	"time"

	"postern/internal/jsonedit"
	"postern/internal/textfile"
)

// formatVersion is the only value that "version" may have.
const formatVersion = 1

// longestWait bounds approval_timeout.
const longestWait = 900 * time.Second

// parseLayer reads a policy file. Relative paths in it start at dir.
func parseLayer(path string, data []byte, dir string) (*layer, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	r := &reader{layer: &layer{path: path, text: text}, dir: dir}
	if root := r.root(); root != nil {
		r.version(root)
		r.document(root)
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.layer, nil
}

// version comes first, so that a newer file is not refused for its newer keys.
func (r *reader) version(root node) {
	for key, n := range r.members(root) {
		if key == "version" && r.integer(n, 1, 1<<31-1) != formatVersion {
			r.fail(n, "this Postern reads policy version %d only; a later version needs a newer Postern", formatVersion)
		}
	}
}

func (r *reader) document(root node) {
	for key, n := range r.members(root, "$schema", "version", "tools", "rules", "network", "servers", "limits", "scopes", "spend",
		"on_ask", "approval_timeout", "fail_mode", "lock", "redact_output", "receipts") {
		switch key {
		case "$schema":
			r.string(n)
		case "tools":
			r.tools(n)
		case "rules":
			r.rules(n)
		case "network":
			r.network(n)
		case "servers":
			r.servers(n)
		case "limits":
			r.limits(n)
		case "scopes":
			r.scopes(n)
		case "spend":
			r.spend(n)
		case "on_ask":
			onAsk := []OnAsk{AskPrompts, AskPrompts, AskWaits, AskDenies, AskAllows}[r.choice(n, "prompt", "ask", "wait", "deny", "allow")]
			setScalar(r, key, n, onAsk, func(p *Policy) *OnAsk { return &p.OnAsk }, higher)
		case "approval_timeout":
			setScalar(r, key, n, r.timeout(n), func(p *Policy) *time.Duration { return &p.ApprovalTimeout }, lower)
		case "fail_mode":
			mode := []Verdict{Ask, Deny, Allow, Deny, Allow}[r.choice(n, "ask", "deny", "allow", "closed", "open")]
			setScalar(r, key, n, mode, func(p *Policy) *Verdict { return &p.FailMode }, higher)
		case "lock":
			for _, n := range r.members(n, "on_new") {
				onNew := []OnNew{HoldNew, AllowNew, HoldNew, HoldNew}[r.choice(n, "hold", "allow", "held", "deny")]
				setScalar(r, "lock.on_new", n, onNew, func(p *Policy) *OnNew { return &p.OnNew }, lower)
			}
		case "redact_output":
			setScalar(r, key, n, r.bool(n), func(p *Policy) *bool { return &p.RedactOutput }, func(next, _ bool) bool { return next })
		case "receipts":
			for _, n := range r.members(n, "include_args") {
				// One way records less, and the other way discloses more.
				setScalar(r, "receipts.include_args", n, r.bool(n), func(p *Policy) *bool { return &p.IncludeArgs }, func(_, _ bool) bool { return false })
			}
		}
	}
}

func (r *reader) add(key string, n node, apply func(*Policy, bool) bool) {
	const settingSize = 512
	r.weigh(n, settingSize+len(key))
	r.settings = append(r.settings, setting{key, n.Start, n.End, apply})
}

// setScalar adds a setting that replaces the value of the layers before.
func setScalar[T comparable](r *reader, key string, n node, value T, field func(*Policy) *T, tighter func(next, old T) bool) {
	r.add(key, n, func(p *Policy, trusted bool) bool {
		old := field(p)
		if !trusted && value != *old && !tighter(value, *old) {
			return false
		}
		*old = value
		return true
	})
}

func higher[T cmp.Ordered](next, old T) bool { return next > old }
func lower[T cmp.Ordered](next, old T) bool  { return next < old }

func (r *reader) timeout(n node) time.Duration {
	text := r.raw(n) + "s"
	if n.Kind == jsonedit.String {
		text = r.string(n)
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait <= 0 || wait > longestWait {
		r.fail(n, "approval_timeout is a number of seconds, above 0 and at most %.0f", longestWait.Seconds())
	}
	return wait
}

func (r *reader) network(n node) {
	for key, n := range r.members(n, "allow", "unknown") {
		if key == "unknown" {
			setScalar(r, "network.unknown", n, Verdict(r.choice(n, verdictNames...)), func(p *Policy) *Verdict { return &p.unknownHosts }, higher)
			continue
		}
		for n := range r.each(n) {
			host, err := parseHostPattern(r.name(n))
			r.check(n, err)
			r.add("network.allow", n, loosening(func(p *Policy) { p.hosts = append(p.hosts, host) }))
		}
	}
}

func (r *reader) limits(n node) {
	for key, n := range r.members(n, "per_minute", "per_day") {
		field := func(p *Policy) *int64 { return &p.Limits.PerMinute }
		if key == "per_day" {
			field = func(p *Policy) *int64 { return &p.Limits.PerDay }
		}
		setScalar(r, "limits."+key, n, r.integer(n, 1, 1<<31-1), field, lower)
	}
}

func (r *reader) servers(n node) {
	for server, n := range r.members(n) {
		for key, n := range r.members(n, grantKeys...) {
			for n := range r.each(n) {
				grant := r.name(n)
				if key == "allow_read" || key == "allow_write" {
					grant = r.folder(n)
				}
				r.add("servers."+server+"."+key, n, loosening(func(p *Policy) {
					grants := p.servers[server]
					*grants.list(key) = append(*grants.list(key), grant)
					p.servers[server] = grants
				}))
			}
		}
	}
}

func (r *reader) scopes(n node) {
	for scope, n := range r.members(n) {
		globs := r.toolGlobs(n)
		r.add("scopes."+scope, n, loosening(func(p *Policy) { p.scopes[scope] = append(p.scopes[scope], globs...) }))
	}
}

func (r *reader) spend(n node) {
	for n := range r.each(n) {
		var s spender
		for key, n := range r.members(n, "tool", "amount", "currency", "payee", "default_currency", "decimals") {
			switch key {
			case "tool":
				s.tools = r.toolGlobs(n)
			case "amount":
				s.amount = r.argument(n)
			case "currency":
				s.currency = r.argument(n)
			case "payee":
				s.payee = r.argument(n)
			case "default_currency":
				s.defaultCurrency = r.name(n)
			case "decimals":
				s.decimals = int(r.integer(n, 0, 18))
			}
		}
		if s.tools == nil || s.amount == "" {
			r.fail(n, `an entry of spend needs "tool", and "amount" with the name of an argument`)
		}
		// It copies arguments into the log, which is not for a repository to choose.
		r.add("spend", n, loosening(func(p *Policy) { p.spenders = append(p.spenders, s) }))
	}
}
