# `goreleaser release --snapshot --clean` writes the archives, the packages and the formula to dist/.
version: 2
project_name: chock
before:
  hooks:
    - env CGO_ENABLED=0 go run ./dev/manuals bin/share
builds:
  - &program
    id: chock
    main: ./cmd/chock
    binary: chock
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X chock/internal/base/release.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: chalk
    main: ./cmd/chalk
    binary: chalk
archives:
  - files:
      - LICENSE
      - internal/chalk/lesson/words/COPYRIGHT
      - README.md
      - CHANGELOG.md
      - docs/*.*
      - packaging/apparmor
      - { src: bin/share/man/*, dst: man }
      - { src: bin/share/completions/*, dst: completions }
nfpms:
  - formats: [deb]
    section: devel
    maintainer: The Chock project
    license: Apache-2.0
    description: |-
      run coding agents unattended, in a kernel sandbox
      chock runs one agent session on a throwaway copy of a project, under a
      policy and with a tamper-evident log. chalk drives such sessions through
      a ticket, to a pull request.
    dependencies: ["git (>= 1:2.32)"]
    recommends: [ca-certificates]
    suggests: [git-lfs, openssh-client]
    scripts:
      postinstall: packaging/postinst
      preremove: packaging/prerm
    contents:
      - { src: packaging/apparmor, dst: /usr/share/chock/apparmor }
      - { src: bin/share/man/*, dst: /usr/share/man/man1/ }
      - { src: "bin/share/completions/ch???", dst: /usr/share/bash-completion/completions/ }
      - { src: bin/share/completions/_*, dst: /usr/share/zsh/vendor-completions/ }
      - { src: bin/share/completions/*.fish, dst: /usr/share/fish/vendor_completions.d/ }
      - { src: LICENSE, dst: /usr/share/doc/chock/copyright }
      - { src: internal/chalk/lesson/words/COPYRIGHT, dst: /usr/share/doc/chock/copyright.scowl }
      - { src: README.md, dst: /usr/share/doc/chock/README.md }
      - { src: docs/*.*, dst: /usr/share/doc/chock/docs/ }
# A formula, and not a cask, because macOS quarantines what a cask downloads, and these programs are not notarised.
brews:
  - description: Run coding agents unattended, in a kernel sandbox
    license: Apache-2.0
    directory: Formula
    # GoReleaser writes no formula without a tap's name. Nothing is uploaded to it.
    repository: { name: homebrew-chock }
    skip_upload: true
    url_template: '{{ envOrDefault "CHOCK_RELEASE_URL" (printf "file://%s/dist" .Env.PWD) }}/{{ .ArtifactName }}'
    install: |
      bin.install "chock", "chalk"
      man1.install Dir["man/*"]
      bash_completion.install "completions/chock", "completions/chalk"
      zsh_completion.install Dir["completions/_*"]
      fish_completion.install Dir["completions/*.fish"]
      doc.install "README.md", "docs", "internal/chalk/lesson/words/COPYRIGHT"
    caveats: |
      Sessions run on Linux. On a Mac, give them a machine: chock --on HOST
    test: |
      assert_match version.to_s, shell_output("#{bin}/chock version")
changelog:
  disable: true
