package image

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"k8s-wizard/lab/internal/guest"
	"k8s-wizard/lab/internal/host"
	"k8s-wizard/lab/internal/vm"
)

// Machine returns the disk and memory of an emulated layer, building it and its ancestors if need be.
func (b *Builder) Machine(ctx context.Context, layer *Layer) (vm.Snapshot, error) {
	if snapshot, ok := b.machines[layer]; ok {
		return snapshot, nil
	}
	parent, err := b.parentMachine(ctx, layer)
	if err != nil {
		return vm.Snapshot{}, err
	}
	files, err := b.archive(ctx, layer)
	if err != nil {
		return vm.Snapshot{}, err
	}
	emulator, err := host.Output(host.Command(ctx, "qemu-system-x86_64", "--version"))
	if err != nil {
		return vm.Snapshot{}, err
	}
	ancestor, built, err := buildOf(cmp.Or(parent.Saved, parent.System))
	if err != nil {
		return vm.Snapshot{}, err
	}
	inputs := []string{ancestor, built, emulator, strings.Join(vm.Hardware, " "), string(files.Bytes())}
	if layer.options != (vm.Options{}) {
		parent.KernelArgs = strings.TrimSpace(parent.KernelArgs + " " + layer.options.KernelArgs)
		parent.LANHost = cmp.Or(layer.options.LANHost, parent.LANHost)
		inputs = append(inputs, fmt.Sprint(layer.options))
	}
	if layer.release+layer.etcd != "" {
		inputs = append(inputs, layer.release, layer.etcd)
	}
	saved, err := b.cached(layer.Name, digest(inputs...), func(dir string) error { return b.setUpMachine(ctx, layer, parent, files, dir) })
	if err != nil {
		return vm.Snapshot{}, err
	}
	if b.machines == nil {
		b.machines = map[*Layer]vm.Snapshot{}
	}
	b.machines[layer] = vm.Snapshot{System: parent.System, Saved: saved, Options: parent.Options}
	return b.machines[layer], nil
}

func (b *Builder) parentMachine(ctx context.Context, layer *Layer) (vm.Snapshot, error) {
	if layer.parent != nil {
		return b.Machine(ctx, layer.parent)
	}
	system, err := b.vmSystem(ctx)
	return vm.Snapshot{System: system}, err
}

func (b *Builder) setUpMachine(ctx context.Context, layer *Layer, parent vm.Snapshot, files *guest.Archive, dir string) error {
	// They are compiled first: an emulated machine needs both cores.
	for _, p := range layer.programs() {
		sources, err := b.programFiles(ctx, p)
		if err != nil {
			return err
		}
		for _, source := range sources {
			if err := files.AddFile(path.Join(guestPrograms, filepath.Base(source)), source); err != nil {
				return err
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	machine, err := vm.Start(ctx, parent, dir)
	if err != nil {
		return err
	}
	defer machine.Stop()
	if layer.options.KernelArgs != "" {
		if err := machine.RebootBy(ctx, "systemctl reboot"); err != nil {
			return err
		}
	}
	if err := machine.Unpack(ctx, files); err != nil {
		return err
	}
	if _, err := machine.Output(ctx, layer.setupCommand()); err != nil {
		return err
	}
	return machine.Save()
}
