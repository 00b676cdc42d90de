#!/bin/sh
# Only AppArmor 4 can read the profile, and only it needs one: in an older
# one's folder the file would fail at every boot.
set -e
if [ -e /etc/apparmor.d/abi/4.0 ]; then
	ln -sf /usr/share/postern/apparmor/postern /etc/apparmor.d/postern
	apparmor_parser -r /etc/apparmor.d/postern || echo "postern: the AppArmor profile is not loaded; see 'postern doctor'" >&2
fi
