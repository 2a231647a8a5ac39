package facts

// UnmountedDisks are the mounts that fstab or an enabled unit declares for every boot, and that are not mounted.
var UnmountedDisks = declare[None, []UnmountedDisk]("unmounted-disks")

// UnmountedDisk is declared on Line of fstab, or else by Unit.
type UnmountedDisk struct {
	Point  string `json:"point"`
	Line   int    `json:"line,omitempty"`
	Unit   string `json:"unit,omitempty"`
	Device string `json:"device,omitempty"`
	// Missing is set when the device is known not to be attached.
	Missing bool `json:"missing,omitempty"`
	// Empty is set when mounting it would hide nothing.
	Empty bool `json:"empty,omitempty"`
	// ForNode is set when the runtime or the kubelet keeps its state on it, and ForVolumes when
	// a known provisioner does.
	ForNode    bool `json:"for_node,omitempty"`
	ForVolumes bool `json:"for_volumes,omitempty"`
}
