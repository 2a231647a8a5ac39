package facts

// Questions about container runtimes.
var (
	RuntimeState = declare[Runtime, RuntimeInfo]("runtime", onePerNode)
	RunningPods  = declare[Runtime, []PodName]("running-pods", minor)
)

// RuntimeInfo is what a runtime that answers says of itself.
type RuntimeInfo struct {
	Version      string  `json:"version"`
	CgroupDriver Setting `json:"cgroup_driver"`
	// TellsDriver is set when the runtime reports its driver to a kubelet that asks.
	TellsDriver bool `json:"tells_driver,omitempty"`
	// OnlyAlpha is set when it serves the CRI's v1alpha2 and not v1.
	OnlyAlpha bool `json:"only_alpha,omitempty"`
}
