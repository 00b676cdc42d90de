package shell

import (
	"maps"
	"strings"
)

const containerValued = `-e --env --env-file -v --volume --mount -w --workdir -u --user -p --publish --name --network --net --entrypoint
	--platform -l --label -h --hostname -m --memory --cpus --restart --add-host --cap-add --cap-drop --device --gpus --pid --ipc
	--security-opt --shm-size --tmpfs --ulimit --pull --link --dns --log-driver --health-cmd --volumes-from --userns --index`

// docker follows a command into a container, and judges what is mounted there.
func (c *checker) docker(k call) value {
	const valued = "-H --host --context -c --config -f --file -p --project-name --profile --env-file --project-directory"
	operands := leadingOptions(k.args, valued).operands
	if len(operands) > 0 && listed("compose container", operands[0].text) {
		operands = leadingOptions(operands[1:], valued).operands
	}
	if len(operands) == 0 {
		return opaque(0)
	}
	verb, opts := operands[0].text, leadingOptions(operands[1:], containerValued)
	switch {
	case listed("ps images ls", verb) && !strings.Contains(k.String(), " -f") && !opts.has("--filter"):
		return value{text: everything}
	case listed("build buildx", verb):
		c.gather(operands[len(operands)-1])
		fallthrough
	case !listed("run create exec", verb):
		c.mention(k)
		return opaque(0)
	}
	defer func(links map[string]string, disposable bool) { c.links, c.disposable = links, disposable }(c.links, c.disposable)
	c.links = maps.Clone(c.links)
	c.spend(64 * len(c.links))
	mounts := map[string]string{}
	for _, mount := range opts.values("-v --volume --mount") {
		if source, target := mountPoints(mount.text); source != "" {
			mounts[target] = c.mount(source).path
		}
	}
	defer c.elsewhere(false)()
	for target, source := range mounts {
		if source != target {
			c.links[target] = source
		}
	}
	c.disposable = verb != "exec"
	for _, dir := range opts.values("-w --workdir") {
		if c.disposable {
			c.changeDir([]value{dir})
		}
	}
	return c.run(append(opts.values("--entrypoint"), after(opts.operands, 1)...))
}

// everything is the output of a command that lists all containers or images.
const everything = "<all>"

// mountPoints reads HOST:CONTAINER and type=bind,source=HOST,target=CONTAINER.
// A named volume has no source.
func mountPoints(mount string) (source, target string) {
	source, target, _ = strings.Cut(mount, ":")
	target, _, _ = strings.Cut(target, ":")
	for field := range strings.SplitSeq(mount, ",") {
		switch name, text, _ := strings.Cut(field, "="); name {
		case "source", "src":
			source = text
		case "target", "destination", "dst":
			target = text
		}
	}
	if target == "" || !fits("/* .* ~*", source) {
		return "", ""
	}
	return source, target
}

func (c *checker) mount(source string) place {
	file := value{text: c.tilde(source)}
	p := c.access(Mention, file)
	if p.path != c.project && (under(c.home, p.path) || isTopFolder(p.path) && p.path != "/tmp") || fits("*/docker.sock */containerd.sock", p.path) {
		c.report(&escapeContainer, p.spelt)
	}
	return p
}
