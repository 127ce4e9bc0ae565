package e2e

import (
	"fmt"
	"os"
)

// machineBundle is the path that every message about the machine's bundle names.
const machineBundle = "/etc/chock/org.zon"

// installBundle gives the world's later commands a machine's bundle with these fields. Each command has it in a mount
// namespace of its own, so the real /etc is untouched.
func (w *world) installBundle(fields string) {
	w.Helper()
	w.needRoot()
	w.write(w.inHome("etc/chock/org.zon"), ".{\n"+fields+"\n}\n")
	w.etc = w.inHome("etc")
}

func (w *world) needRoot() {
	if os.Geteuid() != 0 {
		skip(w.T, "the tests were not started by root")
	}
	w.need("unshare", "setpriv")
}

// withEtc returns a command that lays w.etc over /etc, and then becomes the user and runs argv.
func (w *world) withEtc(argv []string) []string {
	script := fmt.Sprintf(`mount -t overlay overlay -o lowerdir="$0":/etc /etc && `+
		`exec setpriv --reuid=%d --regid=%d --clear-groups "$@"`, w.uid, w.gid())
	return append([]string{"unshare", "--mount", "sh", "-c", script, w.etc}, argv...)
}
