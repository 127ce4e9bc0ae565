package checkout

import (
	"slices"
	"strings"

	"chock/internal/git"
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
	unchanged, err := c.onlyLookChanged(s)
	return slices.DeleteFunc(lines, func(line Status) bool { return modified(line) && unchanged[line.Path] }), err
}

// onlyLookChanged finds the files that git calls modified although they are what it checked out.
// That is so for a file which was stored before a rule about line endings, or a filter, began to apply to it.
func (c *Checkout) onlyLookChanged(s Settings) (map[string]bool, error) {
	out, err := c.Run("ls-files", "-z", "--modified", "--stage")
	if err != nil {
		return nil, err
	}
	var claims []claim
	for _, line := range git.SplitZ(out) {
		stage, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(stage)
		info, _ := lstat(c.Dir, path)
		if info == nil || !info.Mode().IsRegular() || fields[2] != "0" {
			continue
		}
		// A file that cannot be read counts as changed.
		if found, err := c.read(c.path(path)); err == nil {
			claims = append(claims, claim{file{path, found}, entry{fields[0], fields[1]}})
		}
	}
	return c.prove(s, claims)
}
