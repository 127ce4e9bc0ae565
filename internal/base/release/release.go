// Package release says which version of Chock this program is.
package release

import (
	"cmp"
	"runtime/debug"
)

// version is set by the linker, in a packaged build.
var version string

// Version is the release, or else the module's version as the build recorded it.
func Version() string {
	if version != "" {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(devel)"
	}
	return cmp.Or(info.Main.Version, "(devel)")
}
