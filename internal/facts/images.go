package facts

import "strings"

// Questions about images. None reaches a registry.
var (
	ImageState    = declare[ImageQuery, Images]("images")
	ImageArchives = declare[string, []string]("image-archives")
	// AirGapArchives goes by the names under which RKE2 or k3s releases its images, compressed or not.
	AirGapArchives = declare[Distribution, []string]("air-gap-archives")
	MirrorPlace    = declare[Runtime, Mirrors]("mirror-place")
)

// ImageQuery asks a runtime about one image, or about its sandbox image where it names one.
type ImageQuery struct {
	Runtime Runtime `json:"runtime"`
	Image   string  `json:"image"`
	Sandbox bool    `json:"sandbox,omitempty"`
}

// Images is the answer to an ImageQuery.
type Images struct {
	// Wanted has a Path if it is the sandbox image, and the runtime's file can change it.
	Wanted  Setting `json:"wanted"`
	Present bool    `json:"present"`
	// Pauses are the pause images that the runtime has.
	Pauses []string `json:"pauses,omitempty"`
}

// Mirrors says where Docker, or a containerd that the operator configures, takes its registry mirrors from.
type Mirrors struct {
	// File is empty where an edit would not take effect, or would stop the runtime from starting.
	File string `json:"file,omitempty"`
	// Table is containerd's registry table in that file.
	Table []string `json:"table,omitempty"`
	// Dir is its config_path, if it has one.
	Dir string `json:"dir,omitempty"`
	// HostDirs are the registries' directories in each part of that path, in its order.
	HostDirs []HostDir `json:"host_dirs,omitempty"`
	// Inline is set when the table itself holds mirrors or TLS settings, beside which containerd refuses a config_path.
	Inline bool `json:"inline,omitempty"`
}

// HostDir is a directory that containerd reads one registry's settings from.
type HostDir struct {
	Path string `json:"path"`
	// Files are the paths of its hosts.toml, certificates and keys, but for empty ones.
	Files []string `json:"files,omitempty"`
}

// UsualHostDirs is the config_path that containerd's documentation gives.
const UsualHostDirs = "/etc/containerd/certs.d"

// ImageIs reports whether image is that repository, in any registry and of any tag.
func ImageIs(image, repository string) bool {
	name, _, _ := strings.Cut(image, "@")
	name = strings.TrimSuffix(name, ":"+ImageTag(name))
	return name == repository || strings.HasSuffix(name, "/"+repository)
}

// ImageTag is the tag of an image reference, or empty.
func ImageTag(image string) string {
	name, _, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	return tag
}
