#!/bin/sh
# Installs Postern from a release, after checking the archive's checksum.
#
#   sh install.sh [RELEASE]
#
# RELEASE is the HTTPS URL or the folder that holds SHA256SUMS and the archives.
# The programs go into $PREFIX/bin, by default ~/.local/bin.
set -eu

release=""

fail() {
	echo "install: $*" >&2
	exit 1
}

fetch() {
	case "$release" in
	*://*) curl --proto =https --fail --silent --show-error --location --output "$work/$1" "$release/$1" ;;
	*) cp "$release/$1" "$work/$1" ;;
	esac
}

# All runs from here, so that a download of this script that is cut off does nothing.
main() {
	release="${1:-$release}"
	[ -n "$release" ] || fail "name the release's URL or folder"
	prefix="${PREFIX:-$HOME/.local}"
	platform="$(uname -s | tr LD ld)_$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')"
	work="$(mktemp -d)"
	trap 'rm -rf "$work"' EXIT

	fetch SHA256SUMS
	line="$(grep -E "^[0-9a-f]{64}  postern_[0-9A-Za-z.+-]+_$platform\.tar\.gz\$" "$work/SHA256SUMS")" ||
		fail "the release has no archive for $platform"
	archive="${line#*  }"
	fetch "$archive"
	checker="shasum -a 256"
	if command -v sha256sum >/dev/null; then checker=sha256sum; fi
	[ "$(cd "$work" && $checker "$archive")" = "$line" ] || fail "$archive does not match its checksum; nothing was installed"

	tar -C "$work" -xzf "$work/$archive"
	unpacked="$work/${archive%.tar.gz}"
	mkdir -p "$prefix/bin" "$prefix/share/man/man1"
	install -m 755 "$unpacked"/bin/* "$prefix/bin"
	install -m 644 "$unpacked"/man/* "$prefix/share/man/man1"
	echo "Installed $("$prefix/bin/postern" version) in $prefix/bin. Try: postern demo"
	case ":$PATH:" in
	*":$prefix/bin:"*) ;;
	*) echo "Add $prefix/bin to your PATH." ;;
	esac
}

main "$@"
