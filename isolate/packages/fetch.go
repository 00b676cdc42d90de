package packages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"postern/internal/environ"
	"postern/isolate"
	"postern/isolate/egress"
)

const fetchTimeout = 15 * time.Minute

// fetch runs a plan. Its home starts empty and the server's is not in sight,
// so nothing that a server wrote can run while the registry is in reach.
type fetch struct {
	Config
	dir   string
	from  string // the working folder, by which a version manager picks the runtime
	again bool   // the server may have run before
	plan  *plan

	tier        isolate.Tier // once a step has started
	mu          sync.Mutex
	refused     []string // grants that were lacking
	unreachable string   // the last granted host that was, and why
}

func (f *fetch) home() string { return filepath.Join(f.dir, "home") }

// clean removes what a fetch has left, also one that was killed.
func (f *fetch) clean() error { return errors.Join(unlock(f.dir), os.RemoveAll(f.dir)) }

// run installs r in the folder current of the fetch's home, and returns the runtime that it is for.
func (f *fetch) run(ctx context.Context, r *Request) (runtime string, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("it took more than %v", fetchTimeout))
	defer cancel()
	target, cache := filepath.Join(f.home(), current), filepath.Join(f.home(), "cache")
	if err := f.refuseTainted(f.namedSettings(r)...); err != nil {
		return "", err
	}
	if err := errors.Join(f.clean(), os.MkdirAll(target, 0o700)); err != nil {
		return "", err
	}
	if f.plan, err = r.source.plan(r, f, target, cache); err != nil {
		return "", err
	}
	if err := f.refuseTainted(f.plan.show...); err != nil {
		return "", err
	}
	for _, step := range f.plan.steps {
		// The cache of one step could show its credentials to the next.
		if err := errors.Join(f.runStep(ctx, step, new(tail)), unlock(f.dir), os.RemoveAll(cache)); err != nil {
			return "", errors.Join(err, f.advice())
		}
	}
	return f.plan.runtime, nil
}

func (f *fetch) advice() error {
	advice := f.plan.advice
	if len(f.refused) > 0 {
		advice = "The fetch may reach only the registry. To allow what it was refused, add --allow-fetch-host " +
			strings.Join(f.refused, " --allow-fetch-host ") + "\n" + advice
	}
	if advice = strings.TrimSpace(f.unreachable + "\n" + advice); advice == "" {
		return nil
	}
	return errors.New(advice)
}

// record keeps the cause of a failed connection, which the installer sees only as a reset.
func (f *fetch) record(event egress.Event) {
	if event.Kind == egress.Failed && event.Detail != "" {
		f.unreachable = fmt.Sprintf("Postern could not reach %s: %s", event.Host, event.Detail)
	}
	if f.Record != nil {
		f.Record(event)
	}
}

func (f *fetch) noteRefusal(event egress.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if event.Grant != "" && len(f.refused) < 5 && !slices.Contains(f.refused, event.Grant) {
		f.refused = append(f.refused, event.Grant)
	}
}

// query puts a question to an installer, in a sandbox that has no registry yet,
// and returns the last word of its answer.
func (f *fetch) query(runtime string, question step) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	f.plan = &plan{runtime: runtime}
	var answer tail
	err := f.runStep(ctx, question, &answer)
	text := strings.TrimSpace(string(answer))
	return text[strings.LastIndexAny(text, " \n")+1:], err
}

func (f *fetch) runStep(ctx context.Context, step step, last *tail) error {
	settings := filepath.Join(f.dir, "settings")
	defer os.RemoveAll(settings)
	spec, err := f.specFor(step, settings)
	if err != nil {
		return err
	}
	proxy := environ.Set(egress.ProxyVariables(f.Env), f.plan.proxy...)
	gate, err := egress.New(egress.Config{Hosts: slices.Concat(f.plan.hosts, f.Hosts), Env: proxy, Record: f.record, Refused: f.noteRefusal})
	if err != nil {
		return err
	}
	defer gate.Close()
	output, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	spec.Network, spec.Stdout, spec.Stderr = gate, writer, writer
	process, err := f.start(spec, proxy)
	writer.Close()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = process.Kill() })()
	_, _ = io.Copy(last, output) // What matters is the exit status.
	if err := process.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("%s ended with %s:\n%s", filepath.Base(step.argv[0]), err.Error(), strings.TrimSpace(string(*last)))
	}
	return nil
}

// start gives the proxy variables only to a fetch that has no gate to use
// them for it. Which kind it is shows only once the first step has started.
func (f *fetch) start(spec isolate.Spec, proxy []string) (*isolate.Process, error) {
	if f.tier != "" && f.tier != isolate.Full {
		spec.Env = environ.Set(spec.Env, proxy...)
	}
	process, err := isolate.Start(spec)
	if err != nil || f.tier != "" {
		return process, err
	}
	f.tier = process.Tier
	f.Started(f.tier)
	if f.tier == isolate.Full || len(proxy) == 0 {
		return process, nil
	}
	_, _ = process.Kill(), process.Wait()
	return f.start(spec, proxy)
}

// specFor describes the sandbox of a step, and writes its files to settings.
func (f *fetch) specFor(step step, settings string) (isolate.Spec, error) {
	program, err := isolate.Resolve(step.argv, f.from, f.Env)
	if err != nil {
		return isolate.Spec{}, err
	}
	runtime, err := isolate.Resolve([]string{f.plan.runtime}, f.from, f.Env)
	if err != nil {
		return isolate.Spec{}, err
	}
	trust, authorities := egress.Trust(f.Env)
	program.Show = slices.Concat(program.Show, runtime.Show, authorities, f.plan.show, []string{settings})
	env := slices.Concat(isolate.Environ(f.Env, nil), trust, step.env)
	if err := os.Mkdir(settings, 0o700); err != nil {
		return isolate.Spec{}, err
	}
	for variable, content := range step.files {
		path := filepath.Join(settings, variable)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return isolate.Spec{}, err
		}
		env = append(env, variable+"="+path)
	}
	return isolate.Spec{
		Program: program, Env: env, Dir: f.home(), Home: f.home(), OpenNetwork: true,
		Mode: f.Sandbox.Mode, Limits: f.Sandbox.Limits, Hide: f.Sandbox.Hide, Assume: f.Sandbox.Assume, Meanwhile: f.Sandbox.Meanwhile,
	}, nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2000
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}
