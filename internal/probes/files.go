package probes

import (
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"strings"

	"sigs.k8s.io/yaml"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/kube"
)

func init() {
	register(facts.FileAt, (*Run).file)
	register(facts.ConfigSyntax, (*Run).configSyntax)
	register(facts.BinaryAt, (*Run).binary)
}

func (run *Run) file(ctx context.Context, at facts.Location) (facts.File, error) {
	target := ""
	if at.Container == "" {
		target = run.Host.LinkTarget(at.Path)
	}
	content, err := run.Host.ReadAt(ctx, at)
	if errors.Is(err, fs.ErrNotExist) {
		return facts.File{LinksTo: target}, nil
	} else if err != nil {
		return facts.File{}, facts.ProblemOf(at.String(), err)
	}
	return facts.File{Text: string(content), SHA256: sha256Hex(content), LinksTo: target}, nil
}

func (run *Run) configSyntax(_ context.Context, file facts.ConfigFile) (facts.SyntaxReport, error) {
	content, err := run.Host.ReadFile(file.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return facts.SyntaxReport{}, nil
	} else if err != nil {
		return facts.SyntaxReport{}, facts.ProblemOf(file.Path, err)
	}
	if _, _, err := conf.Lookup(file.Format, content, "version"); err != nil {
		return facts.SyntaxReport{Error: err.Error()}, nil
	}
	return facts.SyntaxReport{}, nil
}

// binary reads the start of the ELF header by itself: debug/elf wants the whole file.
func (run *Run) binary(ctx context.Context, at facts.Location) (facts.Binary, error) {
	const machineAt, needed = 18, 20
	header, err := run.Host.ReadHead(ctx, at, needed)
	if err != nil {
		return facts.Binary{}, facts.ProblemOf(at.String(), err)
	}
	if len(header) < needed || !strings.HasPrefix(string(header), elf.ELFMAG) {
		return facts.Binary{}, nil
	}
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(header[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	machine := elf.Machine(order.Uint16(header[machineAt:]))
	arch := map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_386: "386", elf.EM_AARCH64: "arm64", elf.EM_ARM: "arm",
		elf.EM_S390: "s390x", elf.EM_PPC64: "ppc64le", elf.EM_RISCV: "riscv64", elf.EM_LOONGARCH: "loongarch64",
	}[machine]
	bits := 64
	if elf.Class(header[elf.EI_CLASS]) == elf.ELFCLASS32 {
		bits = 32
	}
	return facts.Binary{Arch: cmp.Or(arch, machine.String()), Bits: bits, Machine: int(machine)}, nil
}

var errNotAPod = errors.New("not a Pod")

func (run *Run) readManifest(file string) (kube.Pod, error) {
	var pod kube.Pod
	content, err := run.Host.ReadFile(file)
	if err != nil {
		return pod, facts.ProblemOf(file, err)
	}
	if err := yaml.Unmarshal(content, &pod); err != nil {
		return pod, facts.Because(facts.Malformed, file, err)
	}
	if pod.Kind != "Pod" || len(pod.Spec.Containers) == 0 {
		return pod, errors.Join(facts.Because(facts.Malformed, file, errNotAPod), errNotAPod)
	}
	return pod, nil
}

// staticPods lists the pods a manifest directory declares, without the node-name suffix.
func sha256Hex(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
