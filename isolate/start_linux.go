package isolate

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"postern/internal/environ"
	"postern/isolate/spawn"
)

const receiveFlags = unix.MSG_CMSG_CLOEXEC

// startConfined tries the full tier for real, and the landlock tier only if
// the host refused that. A fault in the spec never weakens the sandbox.
func startConfined(spec *Spec) (*Process, error) {
	for _, file := range []*os.File{spec.Stdin, spec.Stdout, spec.Stderr} {
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return nil, errors.New("a folder as standard input or output would lead out of the sandbox")
		}
	}
	abi := landlockABI(spec.Assume)
	if spec.Mode == Required && abi < abiRefer {
		return nil, errors.New("--isolate=required, but this kernel lacks Landlock; " + landlockRemedy)
	}
	p, err := startTier(spec, Full, abi)
	refusal, refused := errors.AsType[unsupportedError](err)
	if !refused {
		return p, err
	}
	why := fmt.Sprintf("this host does not allow user namespaces (%v); %s", refusal, namespaceRemedy())
	switch {
	case spec.Mode == Required:
		return nil, errors.New("--isolate=required, but " + why)
	case abi == 0 && !kernelIsAtLeast(5, 12):
		return nil, errors.New("no sandbox is possible: it needs Linux 5.12 or later. --isolate=off runs without a sandbox")
	case abi == 0:
		return nil, fmt.Errorf("no sandbox is possible: the kernel lacks Landlock, and %s. --isolate=off runs without a sandbox", why)
	case spec.Network != nil && !spec.OpenNetwork && !spec.Network.Needs().Optional:
		return nil, errors.New("--allow-host and --publish need the full sandbox, but " + why)
	}
	if p, err = startTier(spec, Landlock, abi); err != nil {
		return nil, err
	}
	p.Fallback = why
	return p, nil
}

func startTier(spec *Spec, tier Tier, abi int) (*Process, error) {
	boot := func() (*Process, error) { return adopt(spawn.Start(&syscall.SysProcAttr{Setsid: true})) }
	if tier == Full {
		if spec.Assume.NoNamespaces {
			return nil, unsupportedError{errors.New("assumed")}
		}
		boot = bootInNamespaces()
	}
	plan, planErr := newPlan(spec, tier, abi)
	p, err := boot()
	if err != nil {
		return nil, err
	}
	if planErr != nil {
		p.dismiss()
		return nil, planErr
	}
	p.Missing = missing(plan)
	p.sees = func(path string) bool {
		target, _, _ := walker{}.follow(path)
		return plan.enclosing(target).kind.fromHost()
	}
	return p.run(spec, plan)
}

func newPlan(spec *Spec, tier Tier, abi int) (*plan, error) {
	if tier == Full && abi < abiRefer {
		abi = 0 // it would forbid moving a file to another folder, and the mounts do its job
	}
	p := &plan{
		tier: tier, abi: abi, path: spec.Program.Path, args: spec.Program.Args, dir: realPath(spec.Dir),
		limits: spec.Limits.withDefaults(), openNetwork: spec.OpenNetwork && tier == Landlock,
		guard: guardPlan{hurried: spec.Assume.SlowDisk},
	}
	l, err := newLayout(spec, p)
	if err != nil {
		return nil, err
	}
	if tier == Full && spec.Network != nil {
		needs := spec.Network.Needs()
		p.listen = needs.Listen
		for _, prefix := range needs.Local {
			p.local = append(p.local, prefix.String())
		}
		for _, path := range slices.Sorted(maps.Keys(needs.Files)) {
			l.add(mount{mountFile, path, needs.Files[path]})
		}
	}
	p.mounts = l.finish()
	p.env = environ.Set(spec.Env, spec.Program.Env...)
	p.env = environ.Set(p.env, "HOME="+l.home, "TMPDIR="+l.tempFolder(), "PATH="+strings.Join(l.searchPath(spec), ":"))
	if tier == Landlock {
		// Git gives up on a system configuration that it can see and not read.
		p.env = environ.Set(p.env, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1")
	}
	return p, nil
}
