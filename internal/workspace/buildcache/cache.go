// Package buildcache manages a project's build cache, which all its sessions share as ~/.cache.
//
// Each session holds a shared lock on the cache, so it cannot be cleared while one is running.
package buildcache

import (
	"github.com/gofrs/flock"

	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/workspace"
)

// Cache is one project's.
type Cache struct {
	// Dir is ~/.cache in the project's sandboxes.
	Dir string

	lock *flock.Flock
	// made is set if Use found no cache.
	made bool
}

// Of returns the cache that is, or will be, in dir.
func Of(dir string) *Cache { return &Cache{Dir: dir} }

const outputs = ".outputs"

// All lists the caches of every project.
func All(parent string) (all []*Cache) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasSuffix(entry.Name(), outputs) && !strings.HasPrefix(entry.Name(), ".") {
			all = append(all, Of(filepath.Join(parent, entry.Name())))
		}
	}
	return all
}

// Outputs holds build folders between sessions. No sandbox sees it.
func (c *Cache) Outputs() string { return c.Dir + outputs }

// ForRubrics is the same project's cache for tickets, which no agent writes.
func (c *Cache) ForRubrics() *Cache { return Of(c.Dir + "-chalk") }

// Size adds up its files.
func (c *Cache) Size() int64 { return workspace.Size(c.Dir) + workspace.Size(c.Outputs()) }

func (c *Cache) newLock() *flock.Flock {
	_ = os.Chmod(c.Dir, 0o700) // an agent may have taken its permissions away
	c.lock = flock.New(c.Dir, flock.SetFlag(os.O_RDONLY))
	return c.lock
}

// Use makes the cache if need be, and keeps it from being cleared until Release.
func (c *Cache) Use() error {
	if err := c.use(); err != nil {
		return fmt.Errorf("the build cache cannot be used: %w; remove it, or set XDG_CACHE_HOME to a folder of yours",
			err)
	}
	return nil
}

func (c *Cache) use() error {
	_, err := os.Stat(c.Dir)
	c.made = err != nil
	for {
		if err := os.MkdirAll(c.Dir, 0o700); err != nil {
			return err
		}
		if err := c.newLock().RLock(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		held, _ := c.lock.Stat()
		if now, err := os.Stat(c.Dir); err == nil && held != nil && os.SameFile(held, now) {
			return nil
		}
		c.Release() // it was cleared just now
	}
}

// Release ends this process's use.
func (c *Cache) Release() {
	if c.lock != nil {
		_ = c.lock.Close()
		c.lock = nil
	}
}

// ErrInUse means that a session is running on the cache.
var ErrInUse = errors.New("a running session is using it; try again when that ends")

// Clear removes the cache.
func (c *Cache) Clear() error {
	defer c.Release()
	locked, err := c.newLock().TryLock()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil && !locked {
		return ErrInUse
	}
	return errors.Join(workspace.RemoveAll(c.Outputs()), workspace.RemoveAll(c.Dir))
}

// Unmake removes a cache that Use made for a run in which nothing happened.
func (c *Cache) Unmake() {
	c.Release()
	if c.made {
		_ = c.Clear() // another session may have begun to use it
	}
}
