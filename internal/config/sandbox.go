package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"chock/internal/policy"
	"chock/internal/text"
)

// Limits bound each call. One that is left out is sized to the machine.
type Limits struct {
	Memory    Bytes `zon:"memory"`
	Processes Count `zon:"processes"`
	FileSize  Bytes `zon:"file_size"`
	Scratch   Bytes `zon:"scratch"`
}

// Bytes is a size, such as "4GiB", or a share of the machine, such as "50%".
type Bytes string

// Count is a number, or a share of the machine.
type Count string

// Quantity implements zon.Quantity.
func (Bytes) Quantity() {}

// Quantity implements zon.Quantity.
func (Count) Quantity() {}

var byteUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// Of returns the size on a machine that has all bytes, or 0 if it is none.
func (b Bytes) Of(all int64) int64 { return amount(string(b), all, byteUnits) }

// Of returns the number on a machine that has all, or 0 if it is none.
func (c Count) Of(all int64) int64 { return amount(string(c), all, map[string]float64{"": 1}) }

func amount(s string, all int64, units map[string]float64) int64 {
	s = strings.ToLower(strings.TrimSpace(s))
	unit := strings.TrimLeft(s, "0123456789.")
	n, err := strconv.ParseFloat(s[:len(s)-len(unit)], 64)
	if unit = strings.TrimSpace(unit); unit == "%" && n > 0 && n <= 100 {
		n = max(n/100*float64(all), 1)
	} else {
		n *= units[unit]
	}
	if err != nil || n < 1 || n > math.MaxInt64/4 {
		return 0
	}
	return int64(n)
}

// Check implements zon.Checker.
func (b Bytes) Check() error {
	if b.Of(1<<50) < 1<<10 {
		return fmt.Errorf(`%q is not a size of 1KiB or more; write it as "512MiB", "4GiB" or "50%%"`, text.Brief(string(b), 60))
	}
	return nil
}

// Check implements zon.Checker.
func (c Count) Check() error {
	if c.Of(1<<50) == 0 {
		return fmt.Errorf(`%q is not a number of 1 or more; write it as 512 or "50%%"`, text.Brief(string(c), 60))
	}
	return nil
}

// Workspace says what the agent's copy holds beside the project's commits.
type Workspace struct {
	Binds []Bind `zon:"binds"`
}

// Bind brings in the paths that match a pattern and are not in git.
type Bind struct {
	Name string   `zon:"name,required"`
	Mode BindMode `zon:"mode"`
	// Included marks a pattern of IncludeFile, and AnyDepth one that matches in every folder.
	Included, AnyDepth bool
}

// BindMode says whether the agent can change its view of a bind. The default is ReadOnly.
type BindMode string

// The modes.
const (
	ReadOnly BindMode = "read_only"
	TempCopy BindMode = "temp_copy"
)

// Names implements zon.Enum.
func (BindMode) Names() []string { return []string{string(ReadOnly), string(TempCopy)} }

// Action is the bind's name in the policy.
func (b Bind) Action() string { return policy.Bind + b.Name }

// Check implements zon.Checker.
func (b Bind) Check() error {
	if filepath.IsAbs(b.Name) || strings.HasPrefix(b.Name, "~") {
		return fmt.Errorf("%q leaves the project; give a path from the project's root", b.Name)
	}
	if slices.Contains(strings.Split(b.Name, "/"), ".git") {
		return fmt.Errorf("%q is in git's own folder, which is never brought in", b.Name)
	}
	return checkPattern(b.Name)
}

func checkPattern(pattern string) error {
	switch {
	case text.Blank(pattern) || filepath.Clean(pattern) == "." || filepath.Clean(pattern) == "/":
		return errors.New("the pattern names no file; give a path in the project")
	case slices.Contains(strings.Split(pattern, "/"), ".."):
		return fmt.Errorf("%q leaves the project; give a path with no .. in it", pattern)
	case !doublestar.ValidatePattern(pattern) || strings.Contains(pattern, "\x00"):
		return fmt.Errorf("%q is not a valid pattern; close each [ and {, or put a backslash before it", pattern)
	}
	return nil
}

// Hidden is a pattern of deny_read, written as in a .gitignore.
type Hidden string

// Check implements zon.Checker.
func (h Hidden) Check() error {
	if strings.HasPrefix(string(h), "!") || strings.HasPrefix(string(h), "~/") {
		return fmt.Errorf("%q must be a path in the project, with no ! before it; your home is never shown", string(h))
	}
	return checkPattern(string(h))
}

// EnvName is a variable to pass into the sandbox.
type EnvName string

// Action is the variable's name in the policy.
func (n EnvName) Action() string { return policy.Env + string(n) }

// Check implements zon.Checker.
func (n EnvName) Check() error {
	if n == "" || !text.Only(string(n), "_") {
		return fmt.Errorf("%q is not a variable's name; give the name alone, and its value comes from your shell", text.Brief(string(n), 60))
	}
	return nil
}

// Device is a kind of device that the project works with.
type Device struct {
	Action string `zon:"action,required"`
}

// Check implements zon.Checker.
func (d Device) Check() error {
	hex := func(s string) bool { return len(s) == 4 && strings.Trim(s, "0123456789abcdef") == "" }
	w := strings.SplitN(d.Action, ".", 4)
	if len(w) == 4 && w[0] == "device" && !strings.Contains(d.Action, "*") &&
		((w[1] == "usb" || w[1] == "tty") && hex(w[2]) && hex(w[3]) || w[1] == "tty" && w[2] == "serial" && w[3] != "") {
		return nil
	}
	return fmt.Errorf("%q must be device.usb.VENDOR.PRODUCT, device.tty.VENDOR.PRODUCT or device.tty.serial.SERIAL, "+
		"with ids in lower-case hex; `chock doctor` lists what is attached", text.Brief(d.Action, 80))
}

// IncludeFile lists ignored paths that every copy of a project needs, written as in a .gitignore.
const IncludeFile = ".worktreeinclude"

// loadIncludes reads the patterns of IncludeFile as binds, and those that it takes back with a !.
func (p *Project) loadIncludes(root string) error {
	const limit = 1 << 20
	path, err := ProjectPath(root, IncludeFile)
	if path == "" {
		return err
	}
	data, err := text.ReadFile(path, limit)
	for i, line := range strings.Split(text.Clean(data), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		line, negated := strings.CutPrefix(line, "!")
		b := Bind{Name: strings.Trim(line, "/"), Mode: TempCopy, Included: true, AnyDepth: !strings.Contains(strings.TrimSuffix(line, "/"), "/")}
		if err := b.Check(); err != nil {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if negated {
			p.NotIncluded = append(p.NotIncluded, Hidden(line))
		} else {
			p.Workspace.Binds = append(p.Workspace.Binds, b)
		}
	}
	return err
}
