package checkout

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"chock/internal/base/text"
)

// Hooks is the folder in which the person's git looks for hooks.
type Hooks string

// Hooks returns the folder of the checkout's hooks.
func (c *Checkout) Hooks() (Hooks, error) {
	s, err := c.Settings()
	return Hooks(cmp.Or(s.Path("core.hookspath", c.Dir), filepath.Join(c.CommonDir, "hooks"))), err
}

// onlyLFS matches the hook that Git LFS installs, whose job Push does itself.
var onlyLFS = regexp.MustCompile(`^#!/bin/sh\ncommand -v git-lfs [^\n]*\ngit lfs pre-push "\$@"\n*$`)

// Has reports whether git would run one of the named hooks.
func (h Hooks) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		path := filepath.Join(string(h), name)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
			return false
		}
		// Husky installs every hook, and each runs the script of its name in the folder above, if there is one.
		if above := filepath.Dir(string(h)); filepath.Base(string(h)) == "_" && exists(filepath.Join(string(h), "h")) {
			return exists(filepath.Join(above, name))
		}
		script, _ := text.ReadFile(path, 4<<10)
		return !onlyLFS.Match(script)
	})
}
