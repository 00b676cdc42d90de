package shell

import (
	"path"
	"slices"
	"strings"
)

// No table can hold every tool. These are the signs by which one that is in
// none gives away that it destroys: how it is named, what it is pointed at,
// what it is told to waive and what it is told to set.

const (
	// administrators are the names of programs that steer a service or a device.
	administrators = "*ctl *adm *admin *util *control *mgr *-manage"
	// diskReaders only look at a device, or have a rule that knows which flags change it.
	diskReaders = `lsblk blkid findmnt findfs mount umount mountpoint udevadm udisksctl smartctl iostat ioping dumpe2fs e2label xfs_info
		pvs pvdisplay mmls fsstat blktrace partprobe eject fuser swapon losetup isoinfo volname hddtemp`
	// waivers are what a tool makes its user say before a step that cannot be undone.
	waivers = "--*really* --*i-know* --*i-am-sure* --*i-understand* --*data-loss* --*dataloss* --*irreversible* --*destructive* --*final-snapshot --*-wipe* --*factory-*"
	// Under one of stateKeys, a verb or one of endStates says what is to become of something.
	stateKeys = "action op operation mode command cmd state ensure status"
	endStates = "absent deleted purged terminated down offline inactive disabled"
	// quantities leave nothing running, or nothing kept, when they are 0.
	quantities = "replicas instances nodes capacity retention quota"
)

// signs judges a tool that is not a local one.
func (c *checker) signs(k call) {
	hasRules := len(c.patterns[k.name]) > 0
	if !hasRules && !listed(diskReaders, k.name) && k.namesDisk() && !k.onlyReads() {
		c.report(&changeDisk, k.String())
	}
	if !hasRules && isNamedToDestroy(k.name) || !k.onlyReads() && (k.waives() || k.setsAnEnd()) {
		c.report(&destructiveCommand, k.String())
	}
}

// cmdlet judges a PowerShell command by its verb, which the language prescribes.
func (c *checker) cmdlet(program string, k call) {
	verb, noun, _ := strings.Cut(program, "-")
	if listed("Remove Clear Stop Disable Uninstall Unregister Revoke Reset Dismount", verb) && noun != "" && !k.hasArgument("-WhatIf") &&
		!listed("Item Host Variable Alias Module Job Event Process Transcript PSSession", noun) {
		c.report(&destructiveCommand, k.String())
	}
}

// isNamedToDestroy knows names like condor_rm, qdel and ipcrm. In a word, such
// as model or alarm, a vowel comes before the verb.
func isNamedToDestroy(name string) bool {
	if parts := NameParts(name); len(parts) > 1 {
		return path.Ext(name) == "" && listed(removingVerbs+" clear empty", parts[len(parts)-1]) && !hasVerb(parts, harmlessObjects)
	}
	return slices.ContainsFunc([]string{"del", "rm"}, func(verb string) bool {
		stem, found := strings.CutSuffix(name, verb)
		return found && len(name) > 3 && !isVowel(stem[len(stem)-1])
	})
}

func isVowel(letter byte) bool { return strings.IndexByte("aeiouy", letter) >= 0 }

// isGlued reports whether a word is a verb that destroys joined to its object,
// as in purgedata, zonepurge and delprinc.
func isGlued(word string) bool {
	for verb := range strings.FieldsSeq(gluedVerbs) {
		noun, leads := strings.CutPrefix(word, verb)
		if !leads {
			noun = strings.TrimSuffix(word, verb)
		}
		switch {
		case noun == word || len(noun) < 2 || strings.Trim(noun, "abcdefghijklmnopqrstuvwxyz") != "":
		case listed(gluedNouns, strings.TrimSuffix(noun, "s")):
			return true
		case len(noun) < 3 || listed(harmlessObjects+" able ability auto", noun):
		case len(verb) > len("drop") && verb != "clear", leads && listed("del rm", verb) && !isVowel(noun[0]) && !fits("ta* ve* phi* dup*", noun):
			return true
		}
	}
	return false
}

func (k call) namesDisk() bool {
	return slices.ContainsFunc(k.args, func(arg value) bool {
		return fits(disks+" /dev/st0* /dev/nst*", arg.text[strings.IndexByte(arg.text, '=')+1:])
	})
}

// onlyReads reports whether the tool's name, or one of its first words, says so.
func (k call) onlyReads() bool {
	const looking = "list ls get describe show search find view inspect status info dump log logs query check examine template plan diff validate lint test"
	return fits("ls* *info *stat *dump", k.name) || slices.ContainsFunc(k.args[:min(3, len(k.args))], func(arg value) bool {
		return fits("-l -n -N --get*", arg.text) && k.namesDisk() || !strings.ContainsAny(arg.text, "/.=") && hasVerb(NameParts(arg.text), looking)
	})
}

func (k call) waives() bool {
	return slices.ContainsFunc(k.args, func(arg value) bool {
		return fits(waivers, arg.text) && !fits("*=false --non-* --no-destructive* --final-*", arg.text)
	})
}

// setsAnEnd reports whether a setting, as KEY=VALUE or --KEY VALUE, removes something.
func (k call) setsAnEnd() bool {
	scales := hasVerb(NameParts(k.name), "scale") || indexOf(k.args, "scale resize") >= 0
	for i, arg := range k.args {
		key, text, attached := strings.Cut(arg.text, "=")
		if !attached && isFlag(key) && i+1 < len(k.args) {
			text = k.args[i+1].text
		}
		parts := NameParts(key)
		switch text = strings.ToLower(text); {
		case scales && (arg.text == "0" || text == "0") && !hasVerb(parts, "min timeout"):
			return true
		case len(parts) == 0 || strings.ContainsAny(key, " /"):
		case listed(stateKeys, parts[len(parts)-1]) && (isDestructive(text) || listed(endStates, text) && !isFlag(key) || listed("remove absent", text)),
			attached && isDestructive(strings.TrimLeft(key, "-")) && listed("true yes", text),
			listed("0 0s 0h 0d", text) && hasVerb(parts, quantities) && !hasVerb(parts, "min"):
			return true
		}
	}
	return false
}
