package shell

import (
	"path"
	"slices"
	"strings"
)

const (
	destructiveVerbs = `delete destroy purge drop terminate wipe erase truncate nuke obliterate teardown deprovision decommission
		expunge shred flushall flushdb deleteall dropdb dropall rmrf rimraf annihilate zap zeroize`
	// removingVerbs are destructive unless a task runner's script is named so.
	removingVerbs = `remove rm rmr del rb prune flush revoke deregister unregister undeploy unpublish forget evict
		unjoin deactivate deallocate drain failover reimage reset demote fence expel retire unenroll unmap unexport withdraw yank leave`
	// haltingVerbs are destructive in tools that manage live systems, and elsewhere if forced.
	haltingVerbs = `stop disable detach disassociate uninstall kill down cancel abort suspend
		shutdown poweroff reboot rollback restore rotate clear empty abandon expire unlink undefine rebuild format unset seal dissolve
		reinstall trim renew offline standby halt revert clean cleanse invalidate discard`
	// liveObjects show that a tool which Postern does not know manages a live system.
	liveObjects = "cluster node nodes vm vms instance instances machine host pool volume bucket queue topic tenant account zone database domain"
	// Older tools join one of gluedVerbs and its object in a word, as in delzone. After
	// a short verb, which many words start with, that may have to be one of gluedNouns.
	gluedVerbs   = "purge delete destroy remove erase drop del rm clear"
	gluedNouns   = "zone record rr user group key db database table index topic queue bucket volume vol repo job host domain tree range"
	readingVerbs = `list ls get describe show search find grep view inspect status info log logs help explain test lint check plan
		diff validate preview wait query head cat print count lookup read watch tail doc docs completion can why simulate
		scan invoke add create new generate gen g init make install edit`
	// namingFlags take the name of something, whatever words are in it.
	namingFlags = "--*name* --context --profile --project --cluster --app --tag --label --filter --query --grep --focus --*-id -n -k -t"
	// harmlessObjects can be made again, or are none of a live system's.
	harmlessObjects = "cache caches tmp temp unused dead imports comments whitespace duplicates bg background build dist modules logs shadow test tests spec"

	// liveTools manage clouds, clusters, data stores, queues, DNS, CI and secrets.
	liveTools = `aws gcloud gsutil bq az azd oci ibmcloud aliyun doctl hcloud linode-cli lin vultr-cli scw civo exo upctl ovhcloud yc
		openstack nova cinder neutron glance govc pvesh qm pct virsh vboxmanage lxc incus heroku fly flyctl vercel netlify wrangler firebase
		supabase railway render koyeb amplify eb copilot sam cf dokku kamal ecs-cli eksctl kops kubectl oc k rosa rancher talosctl kubeadm
		helm helmfile argocd argo flux tkn kn istioctl linkerd cilium calicoctl velero crossplane nomad consul vault bao boundary etcdctl
		atlas pscale neon neonctl turso cockroach ccloud aiven avn influx nodetool couchbase-cli cbt pgbackrest wal-g barman patronictl
		rabbitmqctl rabbitmqadmin nats rpk confluent kafkactl kcl pulsar-admin celery temporal tctl airflow prefect
		mc s3cmd s5cmd b2 azcopy ceph rbd rados radosgw-admin gluster hdfs hadoop restic borg kopia duplicity
		cli53 flarectl dnscontrol pdnsutil certbot circleci travis buildkite bk drone jenkins-cli jf jfrog spacectl
		op bw bws doppler infisical chamber gopass pass keyring akeyless stripe twilio auth0 okta sentry-cli databricks snow tailscale
		fastly akamai esxcli pvesm juju bosh knife maas crictl k0s k3s microk8s tiup ipmitool repmgr emqx credhub conjur`
	// taskRunners take the name of a script of the project's.
	taskRunners = "make gmake just task rake rails invoke inv mage npm pnpm yarn bun composer mix gradle gradlew nx turbo fab cap"
	// localTools work on the project and on caches, where removing is routine.
	localTools = `go cargo rustup rustc pip pipx uv poetry pipenv pdm hatch rye pixi conda mamba micromamba gem bundle bundler dotnet nuget
		mvn mvnw ant sbt lein bazel bazelisk buck2 cmake ctest meson ninja conan vcpkg swift pod flutter dart deno cabal stack opam dune zig
		brew apt apt-get apt-cache dpkg dnf yum rpm apk pacman zypper snap flatpak nix nix-env port winget choco scoop
		asdf mise nvm fnm volta pyenv rbenv sdk corepack ng expo cordova cap vue astro lerna
		pytest unittest tox nox jest vitest mocha playwright cypress rspec phpunit bats eslint prettier tsc ruff black mypy pylint flake8
		golangci-lint gofmt gcc g++ cc clang clang++ javac java pydoc godoc pre-commit husky code cursor open xdg-open
		tmux screen pm2 jupyter ollama convert magick mogrify ffmpeg pandoc xdotool sd ast-grep sg comby ctags cscope locate whereis
		gh glab hg svn jj rclone terraform tofu pulumi systemctl launchctl ip defaults xattr claude codex gemini logger say notify-send
		redis-cli valkey-cli psql mysql sqlite duckdb mongosh compgen complete
		coverage ginkgo gotestsum behave stow dvc ccache sccache watchman gleam rush storybook rebar3 xcrun arduino-cli pio platformio
		playerctl pactl wpctl bluetoothctl brightnessctl hyprctl xcodebuild tlmgr plutil textutil`
)

// localChores are the commands that only change a tool's own set-up on this machine.
var localChores = []string{
	"* config|configure|alias|plugin|plugins|extension|components|context", "helm repo|dep*", "az account set|clear", "aws eks update-kubeconfig",
	"k3d|minikube ... stop", "supabase stop", "rails destroy|d", "wrangler|supabase --local", "sam local", "firebase emulators:*", "celery|temporal|airflow worker|server",
}

// sharedSetUp are the tools whose configs, contexts and plugins live on their server.
const sharedSetUp = "circleci consul nomad vault bao ceph"

func (k call) isChore() bool {
	return !listed(sharedSetUp, k.name) && slices.ContainsFunc(localChores, k.matches)
}

func isDestructive(word string) bool { return listed(destructiveVerbs, word) }

// destructiveVerb is the general rule for tools that have none of their own:
// it looks for a verb among the subcommands, before any that only reads.
func (c *checker) destructiveVerb(k call) {
	live, runner := listed(liveTools, k.name), listed(taskRunners, k.name)
	if !live && !runner && listed(localTools, k.name) || k.rehearses() || k.isChore() {
		return
	}
	verbs, rule := destructiveVerbs, &destructiveCommand
	switch {
	case live:
		verbs, rule = verbs+" "+removingVerbs+" "+haltingVerbs, &destroyResource
	case !runner && (fits(administrators, k.name) || k.insists() || k.namesProduction() || k.namesLiveObject()):
		verbs += " " + removingVerbs + " " + haltingVerbs
	case !runner && path.Ext(k.name) == "":
		verbs += " " + removingVerbs
	}
	if parts := NameParts(strings.TrimSuffix(k.name, path.Ext(k.name))); hasVerb(parts, destructiveVerbs) && !hasVerb(parts, harmlessObjects) ||
		fits("*delete* *destroy* *purge", k.name) && !fits("*undelete* *deleted* *cache* *.*", k.name) && !hasVerb(parts, harmlessObjects) {
		c.report(rule, k.String())
	}
	const deepestSubcommand = 5
	depth, aboutData := 0, false
	for i, arg := range k.args {
		word, flagged := strings.TrimLeft(arg.text, "-"), isFlag(arg.text)
		wasAfterFlag := i > 0 && isFlag(k.args[i-1].text) && !strings.Contains(k.args[i-1].text, "=")
		if arg.text == "--" || depth == deepestSubcommand {
			return
		}
		if !flagged && !wasAfterFlag {
			depth++
		}
		if live && depth <= 1 && !wasAfterFlag || !runner && listed(destructiveVerbs+" remove reboot poweroff shutdown", strings.TrimPrefix(path.Ext(word), ".")) {
			word = strings.ReplaceAll(word, ".", ":") // as in vm.destroy
		}
		parts := NameParts(word)
		if len(parts) == 0 || strings.ContainsAny(word, "/. =\n") || wasAfterFlag && !flagged && fits(namingFlags, k.args[i-1].text) {
			continue
		}
		switch aboutData = aboutData || hasVerb(parts, "db database data schema factory prod production"); {
		case flagged:
			if !runner && k.flagDestroys(arg.text, parts, live) {
				c.report(rule, k.String())
				return
			}
		case runner && listed("remove rm uninstall i ci exec", word), !live && hasVerb(parts, harmlessObjects), listed("cache", word):
			return
		case !wasAfterFlag && reads(k.name, parts):
			return
		case hasVerb(parts, verbs), !runner && (isGlued(word) || word == "kill" && i+1 < len(k.args)), aboutData && hasVerb(parts, "reset fresh"):
			c.report(rule, k.String())
			return
		}
	}
}

// flagDestroys reports whether a flag, of these parts, is a verb in all but its dashes.
func (k call) flagDestroys(flag string, parts []string, live bool) bool {
	word := strings.TrimLeft(flag, "-")
	switch {
	case isGlued(word):
		return true
	case isDestructive(parts[0]) && (len(parts) == 1 && word != "truncate" || hasVerb(parts, "all data db database everything")):
		return true
	case flag == "-"+word: // as Java's tools spell a subcommand
		return word == "kill" || live && listed(removingVerbs, word)
	case live:
		return false
	}
	return fits(administrators, k.name) && listed(removingVerbs+" clear", word) ||
		listed("remove delete purge", parts[0]) && !hasVerb(parts, harmlessObjects) && k.insists()
}

// insists reports whether the call waives a question, or is aimed at everything.
func (k call) insists() bool {
	return k.hasArgument("--force|--yes|--confirm|--no-confirm|--all|--hard") || indexOf(k.args, "-y all ALL") >= 0
}

func (k call) namesLiveObject() bool {
	return slices.ContainsFunc(k.args[:min(2, len(k.args))], func(arg value) bool { return hasVerb(NameParts(arg.text), liveObjects) })
}

// reads reports whether a subcommand says that what follows are only names.
func reads(program string, parts []string) bool {
	// The large clouds have services called logs, search and plan.
	if listed("aws gcloud az oci", program) {
		return listed("list ls get describe show wait help create read tail", parts[0])
	}
	return listed(readingVerbs, parts[0]) || len(parts) > 1 && listed("list describe show status", parts[len(parts)-1])
}

func hasVerb(parts []string, verbs string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return listed(verbs, part) })
}
