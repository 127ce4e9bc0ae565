// Package device finds attached USB and serial devices in sysfs, by the names that the policy gives them.
package device

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"chock/internal/base/text"
)

// Device is one node.
type Device struct {
	// Actions are its names in the policy.
	Actions []string
	// Node is its path from /dev.
	Node    string
	Product string
}

// root holds the sys and dev folders. A container may have the host's somewhere else.
func root() string { return cmp.Or(os.Getenv("CHOCK_DEVICE_ROOT"), "/") }

// Nodes is the host's folder of device nodes.
func Nodes() string { return filepath.Join(root(), "dev") }

// Scan lists what is attached now.
func Scan() []Device {
	var found []Device
	for _, kind := range [][2]string{{"usb", "sys/bus/usb/devices"}, {"tty", "sys/class/tty"}} {
		entries, _ := os.ReadDir(filepath.Join(root(), kind[1])) // a machine need not have USB
		for _, entry := range entries {
			if dir, err := filepath.EvalSymlinks(filepath.Join(root(), kind[1], entry.Name())); err == nil {
				if d, ok := read(kind[0], dir); ok {
					found = append(found, d)
				}
			}
		}
	}
	return found
}

func attribute(dir, name string) string {
	data, _ := text.ReadFile(filepath.Join(dir, name), 64<<10)
	return strings.TrimSpace(string(data))
}

func read(kind, dir string) (Device, bool) {
	// A serial port lies a few folders below the USB device that it belongs to.
	usb := dir
	for kind == "tty" && usb != "/" && attribute(usb, "idVendor") == "" {
		usb = filepath.Dir(usb)
	}
	vendor := attribute(usb, "idVendor")
	product := attribute(usb, "idProduct")
	d := Device{
		Actions: []string{strings.Join([]string{"device", kind, vendor, product}, ".")},
		Product: attribute(usb, "product"),
	}
	if serial := attribute(usb, "serial"); kind == "tty" && serial != "" {
		d.Actions = append(d.Actions, "device.tty.serial."+serial)
	}
	for line := range strings.Lines(attribute(dir, "uevent")) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "DEVNAME="); ok {
			d.Node = name
		}
	}
	return d, vendor != "" && product != "" && filepath.IsLocal(d.Node) && isNode(d.Node, attribute(dir, "dev"))
}

// isNode checks that the file in /dev is the device that sysfs describes.
func isNode(node, numbers string) bool {
	var stat unix.Stat_t
	if unix.Stat(filepath.Join(Nodes(), node), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFCHR {
		return false
	}
	device := uint64(stat.Rdev) //nolint:unconvert // it is narrower on macOS
	return numbers == fmt.Sprintf("%d:%d", unix.Major(device), unix.Minor(device))
}

// Attached returns the nodes of the attached devices that have one of the actions.
func Attached(actions []string) (nodes []string) {
	if len(actions) == 0 {
		return nil
	}
	for _, d := range Scan() {
		if slices.ContainsFunc(d.Actions, func(action string) bool { return slices.Contains(actions, action) }) {
			nodes = append(nodes, d.Node)
		}
	}
	return nodes
}
