package checkout

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// configuration remembers what git has said of a checkout's settings, because a ticket asks hundreds of times.
// Each use reads git's files again and compares their bytes, so a change counts at once.
type configuration struct {
	mu sync.Mutex
	// others are the files that git has read or would include, besides the usual ones.
	others []string
	// sum is that of the files and variables, from just before git read the entries.
	sum     [sha256.Size]byte
	entries []git.Setting
	// answers holds the output of commands, by their arguments.
	answers map[string]string
}

// configEntries lists the settings in force.
func (c *Checkout) configEntries() ([]git.Setting, error) {
	if c.configuration == nil {
		return c.UserConfig()
	}
	known := c.configuration
	known.mu.Lock()
	defer known.mu.Unlock()
	err := known.refresh(c)
	return known.entries, err
}

// RunConfigured is Run for a command whose output follows from git's settings alone, such as `git remote`.
func (c *Checkout) RunConfigured(args ...string) (string, error) {
	if c.configuration == nil {
		return c.Run(args...)
	}
	known := c.configuration
	known.mu.Lock()
	defer known.mu.Unlock()
	if err := known.refresh(c); err != nil {
		return "", err
	}
	question := strings.Join(args, "\x00")
	if answer, found := known.answers[question]; found {
		return answer, nil
	}
	answer, err := c.Run(args...)
	if err == nil {
		known.answers[question] = answer
	}
	return answer, err
}

// refresh asks git again if any source has changed. A source that git names for the first time changes the next sum,
// so no answer is used twice unless all its sources were read before it.
func (known *configuration) refresh(c *Checkout) (err error) {
	usual := c.usualConfigFiles()
	sum, readable := sumOfSources(slices.Concat(usual, known.others))
	if readable && sum == known.sum {
		return nil
	}
	known.sum = [sha256.Size]byte{}
	known.answers = map[string]string{}
	if known.entries, err = c.UserConfig(); err != nil {
		return err
	}
	known.sum = sum
	known.others = nil
	for _, file := range c.sourcesOf(known.entries) {
		if !slices.Contains(usual, file) && !slices.Contains(known.others, file) {
			known.others = append(known.others, file)
		}
	}
	return nil
}

// usualConfigFiles are those that git looks for without being told to.
func (c *Checkout) usualConfigFiles() []string {
	home := os.Getenv("HOME")
	return []string{
		text.Resolve(c.Dir, cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")),
		text.Resolve(c.Dir, cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig"))),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config"),
		filepath.Join(c.CommonDir, "config"),
		filepath.Join(c.AdminDir, "config.worktree"),
	}
}

// sourcesOf lists the files that some settings came from, and those that decide what they include.
func (c *Checkout) sourcesOf(entries []git.Setting) (files []string) {
	for _, entry := range entries {
		dir := c.Dir
		if entry.File != "" {
			file := text.Resolve(c.Dir, entry.File)
			files = append(files, file)
			dir = filepath.Dir(file)
		}
		if strings.HasPrefix(entry.Key, "include") && strings.HasSuffix(entry.Key, ".path") {
			files = append(files, text.Resolve(dir, entry.Value))
		}
		if strings.HasPrefix(entry.Key, "includeif.onbranch:") {
			files = append(files, filepath.Join(c.AdminDir, "HEAD"))
			files = append(files, filepath.Join(c.AdminDir, "reftable", "tables.list"))
		}
	}
	return files
}

// sumOfSources covers some files and the environment. Readable is false if it may miss a change to one of the files.
func sumOfSources(files []string) (_ [sha256.Size]byte, readable bool) {
	const largest = 8 << 20
	sum := sha256.New()
	fmt.Fprintln(sum, strings.Join(os.Environ(), "\x00"))
	readable = true
	for _, file := range files {
		content, err := text.ReadFile(file, largest)
		readable = readable && (err == nil || !exists(file) || file == os.DevNull)
		fmt.Fprintf(sum, "%q %t %d %s", file, err == nil, len(content), content)
	}
	return [sha256.Size]byte(sum.Sum(nil)), readable
}
