#!/bin/sh
# The link dangles after a removal, and not after an upgrade.
if [ -L /etc/apparmor.d/postern ] && [ ! -e /etc/apparmor.d/postern ]; then
	rm /etc/apparmor.d/postern
fi
