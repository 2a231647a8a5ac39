package native

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// attachGuards puts two programs on the cgroup above the nodes' own, where no node can see them.
// A read-only /proc/sys and a bare /dev are not enough: a privileged container mounts its own.
func attachGuards(cgroup string) error {
	dir, err := os.Open(cgroup)
	if err != nil {
		return err
	}
	defer dir.Close()
	for _, spec := range []*ebpf.ProgramSpec{
		{Name: "lab_sysctls", Type: ebpf.CGroupSysctl, AttachType: ebpf.AttachCGroupSysctl, Instructions: onlyNetworkSysctls()},
		{Name: "lab_devices", Type: ebpf.CGroupDevice, AttachType: ebpf.AttachCGroupDevice, Instructions: onlyHarmlessDevices()},
	} {
		spec.License = "Apache-2.0"
		program, err := ebpf.NewProgram(spec)
		if err != nil {
			return fmt.Errorf("load %s: %w", spec.Name, err)
		}
		defer program.Close()
		// Attached this way it lasts as long as the cgroup, whatever becomes of the lab.
		err = link.RawAttachProgram(link.RawAttachProgramOptions{Target: int(dir.Fd()), Program: program, Attach: spec.AttachType, Flags: unix.BPF_F_ALLOW_MULTI})
		if err != nil {
			return fmt.Errorf("attach %s: %w", spec.Name, err)
		}
	}
	return nil
}

// withVerdicts ends a program: it is denied at "deny", where it falls through to, and allowed at "allow".
func withVerdicts(program ...asm.Instruction) asm.Instructions {
	return append(program,
		asm.Mov.Imm(asm.R0, 0).WithSymbol("deny"), asm.Return(),
		asm.Mov.Imm(asm.R0, 1).WithSymbol("allow"), asm.Return())
}

// onlyNetworkSysctls refuses a write outside net/, which alone belongs to the node's namespace.
func onlyNetworkSysctls() asm.Instructions {
	const size = 8
	return withVerdicts(
		asm.LoadMem(asm.R2, asm.R1, 0, asm.Word), // bpf_sysctl.write
		asm.JEq.Imm(asm.R2, 0, "allow"),
		asm.Mov.Imm(asm.R4, 0),
		asm.StoreMem(asm.RFP, -size, asm.R4, asm.DWord),
		asm.Mov.Reg(asm.R2, asm.RFP),
		asm.Add.Imm(asm.R2, -size),
		asm.Mov.Imm(asm.R3, size),
		asm.FnSysctlGetName.Call(),
		asm.LoadMem(asm.R2, asm.RFP, -size, asm.Word),
		asm.JEq.Imm(asm.R2, int32(binary.NativeEndian.Uint32([]byte("net/"))), "allow"),
	)
}

// onlyHarmlessDevices lets any device file be made, as runc does, and only those of mountDev and terminals be opened.
func onlyHarmlessDevices() asm.Instructions {
	const pseudoTerminals = 136
	program := asm.Instructions{
		asm.LoadMem(asm.R2, asm.R1, 0, asm.Word), // bpf_cgroup_dev_ctx.access_type: the access above the type
		asm.Mov.Reg(asm.R3, asm.R2),
		asm.RSh.Imm(asm.R3, 16),
		asm.JEq.Imm(asm.R3, unix.BPF_DEVCG_ACC_MKNOD, "allow"),
		asm.And.Imm(asm.R2, 0xffff),
		asm.JNE.Imm(asm.R2, unix.BPF_DEVCG_DEV_CHAR, "deny"),
		asm.LoadMem(asm.R2, asm.R1, 4, asm.Word), // major
		asm.JEq.Imm(asm.R2, pseudoTerminals, "allow"),
		asm.LoadMem(asm.R3, asm.R1, 8, asm.Word), // minor
		asm.LSh.Imm(asm.R2, 20),
		asm.Or.Reg(asm.R2, asm.R3),
	}
	for _, device := range [][2]int32{{1, 3}, {1, 5}, {1, 7}, {1, 8}, {1, 9}, {5, 0}, {5, 2}} {
		program = append(program, asm.JEq.Imm(asm.R2, device[0]<<20|device[1], "allow"))
	}
	return withVerdicts(program...)
}
