# Run through scripts/release, which also writes the files in dist/shared.
version: 2
project_name: node-wizard
dist: dist/release

builds:
  - main: ./cmd/wizard
    binary: wizard
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    # The tag and the flags below keep the file small. Inlining stays on where the time goes: in logs, decompression and redaction.
    tags: [grpcnotrace]
    flags: [-trimpath, -buildvcs=true]
    gcflags:
      - all=-l
      - std=
      - k8s-wizard/internal/logs=
      - k8s-wizard/internal/redact=
      - github.com/klauspost/compress/...=
      - github.com/mikelolasagasti/xz=
    ldflags:
      - -s -funcalign=16 -X k8s-wizard/internal/cli.releaseVersion={{ .Version }}

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README*.md
      - CHANGELOG.md
      - docs
      - ansible
      - { src: dist/shared, dst: . }

nfpms:
  - formats: [deb, rpm]
    maintainer: Node Wizard project
    description: Finds out why a Kubernetes node is broken, and fixes it
    license: Apache-2.0
    section: admin
    contents:
      - { src: dist/shared/completion/wizard.bash, dst: /usr/share/bash-completion/completions/wizard }
      - { src: dist/shared/completion/wizard.fish, dst: /usr/share/fish/vendor_completions.d/wizard.fish }
      - { src: dist/shared/completion/wizard.zsh, dst: /usr/share/zsh/vendor-completions/_wizard, packager: deb }
      - { src: dist/shared/completion/wizard.zsh, dst: /usr/share/zsh/site-functions/_wizard, packager: rpm }
      - { src: LICENSE, dst: /usr/share/doc/node-wizard/copyright }
      - { src: dist/shared/THIRD-PARTY-LICENSES, dst: /usr/share/doc/node-wizard/THIRD-PARTY-LICENSES }

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Env.WIZARD_VERSION }}"
