package facts

// Manifests are the files in a static pod directory that the kubelet loads, whatever their extension.
var Manifests = declare[string, []Manifest]("manifests")

// Manifest is a file and the pod that it declares.
type Manifest struct {
	Path string  `json:"path"`
	Pod  PodName `json:"pod"`
}
