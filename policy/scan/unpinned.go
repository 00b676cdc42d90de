package scan

import (
	"slices"
	"strings"
)

// unpinned returns the package or image that a command fetches without an
// exact version, or "".
func unpinned(argv []string) string {
	if len(argv) < 2 {
		return ""
	}
	program, verb := programName(argv[0]), argv[1]
	var spec string
	pinned := isPinnedPackage
	switch {
	case program == "cmd" && strings.EqualFold(verb, "/c"), program == "wsl":
		return unpinned(slices.DeleteFunc(slices.Clone(argv[1:]), func(arg string) bool { return strings.EqualFold(arg, "/c") }))
	case program == "env":
		return unpinned(argv[1+max(0, slices.IndexFunc(argv[1:], func(arg string) bool { return !strings.Contains(arg, "=") })):])
	case strings.HasSuffix(program, "sh") && strings.HasSuffix(verb, "c") && len(argv) > 2:
		return unpinned(strings.Fields(argv[2][strings.LastIndexAny(argv[2], "&;")+1:]))
	case program == "npx", program == "bunx", program == "pnpx":
		spec = operand(argv[1:], "-p --package", "--registry --cache --prefix")
	case program == "npm" && (verb == "exec" || verb == "x"), program == "bun" && verb == "x", verb == "dlx":
		spec = operand(argv[2:], "-p --package", "--registry --cache --prefix")
	case program == "uvx":
		spec = operand(argv[1:], "--from", uvOptions)
	case program == "uv" && verb == "tool" && slices.Contains(argv, "run"), program == "pipx" && verb == "run":
		spec = operand(argv[slices.Index(argv, "run")+1:], "--from --spec", uvOptions)
	case program == "uv" && verb == "run" && slices.Contains(argv, "--with"):
		spec = operand(argv[2:], "--with", uvOptions)
	case program == "go" && verb == "run" && strings.Contains(argv[len(argv)-1], "@"):
		spec = operand(argv[2:], "", "")
	case isContainerEngine(program) && verb == "run":
		spec, pinned = operand(argv[2:], "", containerOptions), isPinnedImage
	}
	if spec == "" || strings.ContainsAny(spec[:1], `./~$\`) || strings.HasPrefix(spec, "file:") || pinned(spec) {
		return ""
	}
	return spec
}

// Options that take their value as the next word.
const (
	uvOptions        = "--with --with-editable --with-requirements --python -p --index --index-url -i --default-index --extra-index-url --directory --project --env-file --cache-dir"
	containerOptions = "-e --env --env-file -v --volume --mount -p --publish --name --network --net -u --user -w --workdir --entrypoint --platform " +
		"-l --label --add-host -m --memory --cpus --cap-add --cap-drop --security-opt --pull --tmpfs -h --hostname --device --gpus --dns --pid --shm-size"
)

// operand returns the value of one of the naming options, or else the first
// word that is neither an option nor the value of one of the valued ones.
func operand(args []string, naming, valued string) string {
	for i := 0; i < len(args); i++ {
		option, value, joined := strings.Cut(args[i], "=")
		switch {
		case !strings.HasPrefix(option, "-"):
			return args[i]
		case slices.Contains(strings.Fields(naming), option) && joined:
			return value
		case slices.Contains(strings.Fields(naming), option) && i+1 < len(args):
			return args[i+1]
		case slices.Contains(strings.Fields(valued), option) && !joined:
			i++
		}
	}
	return ""
}

// isPinnedPackage recognises name@1.2.3, name==1.2 and a git commit.
func isPinnedPackage(spec string) bool {
	at := strings.LastIndexAny(spec, "@#=")
	version := strings.TrimPrefix(spec[at+1:], "v")
	switch {
	case at <= 0 || version == "":
		return false
	case len(version) == 40 && strings.Trim(version, "0123456789abcdef") == "":
		return true
	case spec[at] == '=':
		return spec[at-1] == '=' && !strings.Contains(version, "*")
	}
	numbers, _, _ := strings.Cut(strings.ReplaceAll(version, "+", "-"), "-")
	return strings.Count(numbers, ".") >= 2 && strings.Trim(numbers, "0123456789.") == ""
}

// isPinnedImage recognises a digest, and a tag that names a version.
func isPinnedImage(image string) bool {
	_, tag, _ := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], ":")
	return strings.ContainsAny(tag, "0123456789")
}

func isContainerEngine(program string) bool {
	return program == "docker" || program == "podman" || program == "nerdctl"
}

func programName(command string) string {
	name, _, _ := strings.Cut(command[strings.LastIndexAny(command, `/\`)+1:], ".")
	return strings.ToLower(name)
}
