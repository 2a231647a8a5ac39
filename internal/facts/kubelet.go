package facts

// Questions about what the kubelet will read when it next starts.
var (
	KubeletSetting = declare[KubeletOption, Setting]("kubelet-setting")
	KubeletInputs  = declare[None, KubeletStart]("kubelet-inputs")
	// InTreeVolumes lists the pods' volumes that a CSI migration would take over.
	InTreeVolumes = declare[None, []string]("migrated-volumes")
)

// KubeletOption is one setting, by its flag and by its key in a KubeletConfiguration.
type KubeletOption struct {
	Flag    string   `json:"flag"`
	Key     []string `json:"key,omitempty" compare:"ignore"`
	Default string   `json:"default,omitempty"`
}

// KubeletStart is all that the kubelet is given.
type KubeletStart struct {
	// Flags hold no values, which KubeletSetting gives one at a time.
	Flags []NamedSetting `json:"flags,omitempty"`
	// Gates are every mention of a feature gate, lowest precedence first.
	Gates []NamedSetting `json:"gates,omitempty"`
	// Absent are the files it is told to read, and that do not exist.
	Absent []string     `json:"absent,omitempty"`
	Broken []BrokenFile `json:"broken,omitempty"`
	// NeverJoined is set when it has neither credentials nor a sign of earlier ones.
	NeverJoined bool `json:"never_joined,omitempty"`
}

// NamedSetting is a flag or a feature gate, and its place.
type NamedSetting struct {
	Name string `json:"name"`
	Setting
}

// BrokenFile is configuration that its program cannot load.
type BrokenFile struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
	// Error is the parser's; it is empty for a file that parses and is no KubeletConfiguration.
	Error string `json:"error,omitempty"`
}
