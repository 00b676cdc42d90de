# The .deb and .rpm packages. hack/release sets the variables.
name: postern
version: ${VERSION}
arch: ${ARCH}
section: utils
maintainer: Postern maintainers
description: |
  A gate between an AI agent and its tools
  Postern runs MCP servers in a sandbox, allows only the tools you name, and
  writes a signed log that anyone can verify offline.
scripts:
  postinstall: packaging/postinstall.sh
  postremove: packaging/postremove.sh
contents:
  - { expand: true, src: "${STAGE}/bin/*", dst: /usr/bin/ }
  - { expand: true, src: "${STAGE}/man/*", dst: /usr/share/man/man1/ }
  - { expand: true, src: "${STAGE}/*.md", dst: /usr/share/doc/postern/ }
  - { expand: true, src: "${STAGE}/docs/*", dst: /usr/share/doc/postern/docs/ }
  - { expand: true, src: "${STAGE}/apparmor/postern", dst: /usr/share/postern/apparmor/postern }
  - { expand: true, src: "${STAGE}/completions/postern.bash", dst: /usr/share/bash-completion/completions/postern }
  - { expand: true, src: "${STAGE}/completions/postern.fish", dst: /usr/share/fish/vendor_completions.d/postern.fish }
  - { expand: true, src: "${STAGE}/completions/postern.zsh", dst: /usr/share/zsh/vendor-completions/_postern, packager: deb }
  - { expand: true, src: "${STAGE}/completions/postern.zsh", dst: /usr/share/zsh/site-functions/_postern, packager: rpm }
