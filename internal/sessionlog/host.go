package sessionlog

import (
	"os"
	"strings"

	"chock/internal/base/fsutil"
)

// HostFile is the attachment that marks a log as the copy of one that another machine writes. It holds that
// machine's name.
const HostFile = "host"

// Host returns the machine that runs the session, or "" if that is this one.
func (r Ref) Host() string {
	name, _ := os.ReadFile(r.Attachment(HostFile)) // most sessions have none
	return strings.TrimSpace(string(name))
}

// SetProject notes where the project is on this machine. The log itself has the host's path.
func (r Ref) SetProject(root string) error { return fsutil.WritePrivate(r.Attachment(movedFile), root) }
