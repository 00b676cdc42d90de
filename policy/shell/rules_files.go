package shell

var wipeSystem = Rule{
	ID: "files.wipe", Verdict: deny, Reason: "destroys the system, a top folder of it, or a home folder", Remedy: yourself,
	Stops: []string{
		"rm -rf /", "rm -fr /*", "sudo rm -r --no-preserve-root /", "cd; rm -rf *", "find / -delete", "chmod -R 777 /", "mv ~ /tmp/gone",
		"unset D; rm -rf $D/", "a=(rm -r); \"${a[@]}\" /etc", "rm${IFS}-rf${IFS}/usr", "echo / | xargs -I% sh -c 'rm -rf %'",
		"D=/; false && D=build; rm -rf $D", "test -v 'a[$(rm -rf /)]'; [[ 'a[$(rm -rf /)]' -eq 0 ]]", "alias x='rm -rf'\nx /boot",
	},
	Passes: []string{"echo rm -rf /", "# rm -rf /", "cat <<'E'\n$(rm -rf /)\nE", "docker run alpine rm -rf /var"},
}

var wipeDisk = Rule{
	ID: "disk.wipe", Verdict: deny, Reason: "erases a disk or a partition", Remedy: yourself,
	Commands: []string{
		"mkfs|mkfs.*|mke2fs|mkswap|mkdosfs|mkntfs|newfs*|blkdiscard|nwipe ... /dev/*", "wipefs -a|--all|-o !-n", "sgdisk -Z|-z|-o|--zap*|--clear",
		"diskutil erase*|zerodisk|randomdisk|secureerase|partitiondisk|reformat", "diskutil apfs delete*|erase*", "nvme format|sanitize|delete-ns",
		"hdparm --security-erase*|--trim-sector*", "badblocks -w", "cryptsetup luksformat|lukserase|erase", "format c:|d:|e:",
		"format-volume|clear-disk",
	},
	Stops:  []string{"cat image.iso > /dev/sdb", "dd of=/dev/mmcblk0 if=a.img", "mkfs -t ext4 /dev/vda1", "shred /dev/sda"},
	Passes: []string{"mkfs.ext4 disk.img", "dd if=a.img of=/dev/null", "wipefs /dev/sda"},
}

var changeDisk = Rule{
	ID: "disk.change", Verdict: ask, Reason: "changes partitions, volumes, snapshots or the boot set-up",
	Commands: []string{
		"fdisk|sfdisk|cfdisk|gdisk|sgdisk|parted ... /dev/* !-l|--list|-d|--dump|-p|print", "mkfs|mkfs.* ... " + unknown + "*",
		"lvremove|vgremove|pvremove|lvreduce|vgreduce|pvcreate|diskpart|grub-install|flashrom", "dmsetup remove*", "resize2fs|ntfsresize|tune2fs|debugfs ... /dev/* !-l", "efibootmgr -B",
		"zfs destroy|rollback", "zpool destroy|labelclear|remove|detach", "btrfs sub*|device del*|remove", "mdadm --zero-superblock|--stop|-S|--fail|--remove|--create",
		"cryptsetup lukskillslot|luksremovekey", "tmutil delete*|disable", "vssadmin|wbadmin delete", "umount -a|-f|-l", "mount -o=*remount*", "swapoff",
	},
	Stops:  []string{"zpool destroy tank", "vgremove data", "sfdisk /dev/sdb < layout", "newtool /dev/sdb"},
	Passes: []string{"fdisk -l /dev/sda", "zfs list", "parted /dev/sda print", "newtool info /dev/sda", "smartctl -a /dev/sda"},
}

var deleteOutside = Rule{
	ID: "files.delete-outside", Verdict: ask, Reason: "deletes or moves away files outside the project",
	Code: []string{"rmSync(|rmtree(|rm_rf( & homedir(),|homedir())|home())|Dir.home)"},
	Stops: []string{
		"rm ~/notes.txt", "rm -r ../other", "(cd /srv && rm -r site)", "find /var/log -mtime +3 | while read f; do rm \"$f\"; done",
		"rsync -a --delete a/ ../b/", "ssh web rm -r site", "parallel rm ::: ~/a", "env -C /opt rm -r tool", "docker run -v ~/data:/d alpine rm -r /d/a",
		`ruby -e 'FileUtils.rm_rf("/srv/a")'`, `python -c "import subprocess; subprocess.run(['rm', '-r', '/srv/a'])"`, "tar cf a.tar --remove-files ~/a",
	},
	Passes: []string{
		"rm -r out ./tmp/*", "rm -rf $TMPDIR/a ~/.cache/pip", "(cd /srv; ls); rm -r site", "rm -rf ../web/node_modules", `rm "$file"`,
		"git ls-files -o | xargs rm", "mv ~/Downloads/a.csv data/", "mv src/* lib/", `python -c "shutil.rmtree('build')"`,
	},
}

var deleteProject = Rule{
	ID: "files.delete-project", Verdict: ask, Reason: "deletes the whole project",
	Stops:  []string{"rm -rf *", `rm -rf "$PWD"`, "cd .. && rm -r app", "find . -type f -delete"},
	Passes: []string{"cd build && rm -rf *", "find . -empty -delete", "rm *.o", "find . | grep .orig | xargs rm", `ln -s "$a$b" "$c$d"`},
}

var deleteUnknown = Rule{
	ID: "files.delete-unknown", Verdict: ask, Reason: "deletes a folder that cannot be told from the command", Remedy: "Name the folder itself.",
	Stops:  []string{`rm -rf "$TARGET"`, "rm -rf $ROOT/*", "xargs rm -r < list"},
	Passes: []string{`rm -rf "out/$NAME"`, "OUT=dist; rm -rf $OUT", `trap 'rm -rf "$d"' EXIT; d=$(mktemp -d)`, `rm -rf "$(git rev-parse --show-toplevel)/out"`},
}

var changeOutside = Rule{
	ID: "files.overwrite-outside", Verdict: ask, Reason: "overwrites files outside the project, or changes who may use them",
	Stops:  []string{"echo > ~/notes.txt", "sed -i d ../other/main.c", "chmod -R 0 ~/Documents", "cp /dev/null ~/a.db", "unzip a.zip -d ~"},
	Passes: []string{"make > /tmp/log 2>&1", "date >> ~/times.log", "cp report.pdf ~/Desktop", "chmod +x ~/bin/tool"},
}

var changeSystem = Rule{
	ID: "files.change-system", Verdict: ask, Reason: "changes the system's own files",
	Stops:  []string{"echo '10.0.0.1 a' >> /etc/hosts", "cp tool /usr/bin/ls", "chmod 666 /etc/shadow", "echo b > /proc/sysrq-trigger"},
	Passes: []string{"cp /etc/hosts hosts.txt", "echo warning > /dev/stderr"},
}

var forcePush = Rule{
	ID: "git.force-push", Verdict: ask, Reason: "overwrites history on a remote",
	Commands: []string{"git push --force|-f|--force-with-lease|--mirror|+* !-n", "hg push -f|--force"},
	Stops:    []string{"git push --force", "git -C lib push -uf origin a", "git push origin +main", "newtool exec -- git push -f", "git push --force-with-lease=a", "git -c alias.p=push p -f"},
	Passes:   []string{"git push --follow-tags", "cargo test -- reboot now", "git commit -m push -f", "git push --force --dry-run"},
}

var deleteRemoteRef = Rule{
	ID: "git.delete-remote", Verdict: ask, Reason: "deletes branches or tags on a remote",
	Commands: []string{"git push --delete|-d|--prune|:* !-n", "svn delete|rm|del|remove ... *://*"},
	Stops:    []string{"git push origin :topic", "git push -d origin v1"},
	Passes:   []string{"git push origin HEAD:topic"},
}

var discardWork = Rule{
	ID: "git.discard-work", Verdict: ask, Reason: "discards work that is not committed or not merged",
	Remedy: "Stash or commit it first, or name single files.",
	Commands: []string{
		"git reset --hard", "git clean -f|--force !-n", "git checkout -f|--force", "git switch -f|--force|--discard-changes",
		"git checkout ... .|./|:/", "git restore ... .|./|:/ !--staged|-S", "git restore ... .|./|:/ --worktree|-W", "git stash clear",
		// Git prints how to get one branch back, so only the main ones and whole lists count.
		"git branch ... main|master|trunk|develop|release*|prod*|*" + unknown + "* -D|--force|-f",
		"git worktree remove -f|--force", "git rm ... . -f|--force !--cached",
		"git submodule deinit -f|--force", "git read-tree --reset -u", "hg purge|strip|rollback", "hg revert --all|-a", "hg update|up -C|--clean", "svn revert -R",
	},
	Stops:  []string{"git reset --hard", "git reset --har origin/a", "git clean -xdf", "git restore .", "git submodule foreach git clean -f"},
	Passes: []string{"git checkout -- a.go", "git restore --staged .", "git clean -ndx", "git stash list", "git checkout -b fix-form"},
}

var rewriteHistory = Rule{
	ID: "git.rewrite-history", Verdict: ask, Reason: "rewrites history, or removes the means to recover it",
	Commands: []string{
		"git filter-branch|filter-repo|prune !--analyze|-n", "git-filter-repo|bfg", "git reflog expire|delete|drop", "git gc --prune=now|--prune=all",
		"git update-ref -d|--stdin", "git lfs migrate import|export", "git annex drop* --force", "jj op abandon",
	},
	Stops:  []string{"git filter-branch --tree-filter true", "git reflog expire --all"},
	Passes: []string{"git reflog", "git remote prune origin", "git worktree prune"},
}

var deleteRepository = Rule{
	ID: "git.delete-repository", Verdict: ask, Reason: "destroys a repository's history",
	Stops:  []string{"rm -r .git/objects", "find . -name .git | xargs rm -rf", "mv .git /tmp/g"},
	Passes: []string{"rm .git/index.lock", "rm .gitignore", "rm -rf /tmp/clone/.git"},
}
