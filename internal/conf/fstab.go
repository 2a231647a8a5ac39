package conf

import (
	"regexp"
	"strconv"
	"strings"
)

var octalEscape = regexp.MustCompile(`\\[0-3][0-7]{2}`)

// Mount is one entry of fstab or /proc/mounts.
type Mount struct {
	Device  string
	Point   string
	Type    string
	Options []string
	Line    int
}

// Fstab parses fstab or /proc/mounts. Like mount, it skips a line of fewer than three fields.
func Fstab(content []byte) []Mount {
	var mounts []Mount
	for number, line := range numberedLines(content) {
		fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
		if len(fields) < 3 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		mount := Mount{
			Device: unescapeOctal(fields[0]), Point: unescapeOctal(fields[1]),
			Type: unescapeOctal(fields[2]), Line: number,
		}
		if len(fields) > 3 {
			mount.Options = mountOptions(fields[3])
		}
		mounts = append(mounts, mount)
	}
	return mounts
}

// mountOptions splits at commas outside quotes: an SELinux context may hold one.
func mountOptions(field string) []string {
	var options []string
	open := false
	for part := range strings.SplitSeq(field, ",") {
		if open {
			options[len(options)-1] += "," + unescapeOctal(part)
		} else {
			options = append(options, unescapeOctal(part))
		}
		open = open != (strings.Count(part, `"`)%2 == 1)
	}
	return options
}

func unescapeOctal(field string) string {
	return octalEscape.ReplaceAllStringFunc(field, func(escape string) string {
		b, _ := strconv.ParseUint(escape[1:], 8, 8) // the pattern admits only bytes
		return string([]byte{byte(b)})
	})
}

// MountSource is the What= of a mount unit.
func MountSource(unit []byte) (device string) {
	for _, setting := range unitSettings(unit) {
		if setting.section == "Mount" && setting.name == "What" {
			device = setting.value.String()
		}
	}
	return device
}
