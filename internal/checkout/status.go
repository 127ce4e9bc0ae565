package checkout

import (
	"slices"
	"strings"

	"chock/internal/base/git"
)

// Status is one line of `git status`.
type Status struct {
	// Code is its two letters, such as " M" or "??".
	Code, Path string
}

// Status is `git status` with the given options, less the files whose bytes are as they were checked out.
func (c *Checkout) Status(options ...string) ([]Status, error) {
	out, err := c.Run(slices.Concat(git.StatusArgs, options)...)
	if err != nil {
		return nil, err
	}
	var lines []Status
	for _, line := range git.SplitZ(out) {
		lines = append(lines, Status{line[:2], line[3:]})
	}
	modified := func(line Status) bool { return line.Code == " M" }
	if !slices.ContainsFunc(lines, modified) {
		return lines, nil
	}
	s, err := c.Settings()
	if err != nil {
		return nil, err
	}
	entries, err := c.modified()
	if err != nil {
		return nil, err
	}
	unchanged, err := c.onlyLookChanged(s, entries)
	return slices.DeleteFunc(lines, func(line Status) bool { return modified(line) && unchanged[line.Path] }), err
}

// modified returns the index entries whose files git calls modified or deleted.
func (c *Checkout) modified() (entries []file, _ error) {
	out, err := c.Run("ls-files", "-z", "--modified", "--stage")
	for _, line := range git.SplitZ(out) {
		about, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); fields[2] == "0" { // the others are sides of a conflict
			entries = append(entries, file{path, entry{fields[0], fields[1]}})
		}
	}
	return entries, err
}

// onlyLookChanged finds the modified files that are what git checked out all the same.
// That is so for a file which was stored before a rule about line endings, or a filter, began to apply to it.
func (c *Checkout) onlyLookChanged(s Settings, modified []file) (map[string]bool, error) {
	var claims []claim
	for _, f := range modified {
		if info, _ := lstat(c.Dir, f.Path); info == nil || !info.Mode().IsRegular() {
			continue
		}
		// A file that cannot be read counts as changed.
		if found, err := c.writer().read(c.path(f.Path)); err == nil {
			claims = append(claims, claim{file{f.Path, found}, f.entry})
		}
	}
	return c.writer().prove(s, claims)
}
