package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"
)

// Probe tries each layer in a child process and returns those that fail, and the means of limits.
// The spec should hold a CopyOnWrite mount, so that overlays are tried too.
func Probe(spec Spec) ([]Gap, Means) {
	var gaps []Gap
	for i, flag := range []uintptr{0, unix.CLONE_NEWNS, unix.CLONE_NEWPID, unix.CLONE_NEWIPC, unix.CLONE_NEWNET} {
		if err := reexecCommand(probeName, flag).Run(); err != nil {
			if errno, ok := errors.AsType[unix.Errno](err); ok {
				err = errno
			}
			gaps = append(gaps, Gap{Layers[i], err.Error()})
		}
	}
	s, err := StartHolder(nil).open(spec)
	if err != nil {
		gaps = append(gaps, Gap{Root, err.Error()})
		for _, layer := range Layers[slices.Index(Layers, Root)+1:] {
			gaps = append(gaps, Gap{layer, untried})
		}
		return gaps, ""
	}
	defer s.Close()
	return append(gaps, s.Missing...), s.Means()
}

const untried = "cannot be tried without the layers above"

// Remedy says how to get the layer on this machine.
func (g Gap) Remedy() string {
	switch {
	case g.Cause == untried:
		return ""
	case g.Layer == Landlock:
		return "use Linux 5.19 or later, with landlock in the kernel's lsm= list"
	case g.Layer == Seccomp:
		return "use a kernel built with CONFIG_SECCOMP_FILTER, outside any container that forbids seccomp"
	case g.Layer == Overlay:
		return "load the overlay module, and keep XDG_STATE_HOME on a local filesystem such as ext4, xfs or btrfs"
	}
	for _, kind := range []string{"user", "mnt", "pid", "ipc", "net"} {
		if name := "user.max_" + kind + "_namespaces"; sysctl(name) == "0" {
			return fmt.Sprintf("run: sudo sysctl -w %s=10000", name)
		}
	}
	switch {
	case sysctl("kernel.unprivileged_userns_clone") == "0":
		return "run: sudo sysctl -w kernel.unprivileged_userns_clone=1"
	case sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		exe, _ := os.Executable()
		return fmt.Sprintf("AppArmor limits user namespaces. "+
			"Allow this one program: save these lines as /etc/apparmor.d/%[1]s\n"+
			"    abi <abi/4.0>,\n    profile %[1]s %[2]q flags=(unconfined) {\n      userns,\n    }\n"+
			"and run: sudo apparmor_parser -r /etc/apparmor.d/%[1]s", profileName(exe), exe)
	}
	return "use Linux 5.12 or later; a container must allow user namespaces and leave /proc unmasked"
}

// profileName is AppArmor's custom for a program's file: its path, with dots.
// Each copy of each program so gets its own.
func profileName(exe string) string {
	return strings.Join(strings.FieldsFunc(exe,
		func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), ".")
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(value))
}
