// Command faulty is chock or chalk, by its first argument, with one failure planted at a chosen step.
// The fault-injection tests run it.
//
// FAULT_AT is the number of the step, from 1, and FAULT the kind of failure. Each step's name is added to the
// file FAULT_TRACE. FAULT_REPOSITORY is where a gc runs.
//
// With FAULT_PLACES, the failure comes at the first write whose call stack that file does not list, and the stack is
// added to it. So runs that share the file fail once at each place in the code.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"chock/internal/base/fault"
	"chock/internal/cli/chalk"
	"chock/internal/cli/chock"
	_ "chock/internal/sandbox/reexec" // this binary is its own sandbox
	"chock/internal/sessionlog/export"
)

func main() {
	trace, err := os.Create(os.Getenv("FAULT_TRACE"))
	if err != nil {
		log.Fatal(err)
	}
	p := &plant{kind: os.Getenv("FAULT"), trace: trace}
	p.at, _ = strconv.Atoi(os.Getenv("FAULT_AT")) // with none, the steps are only counted
	fault.Hook = p.step
	if p.kind == "pause" {
		export.Patience = 30 * time.Millisecond // a sink that a test takes down stays down
	}
	if os.Args[1] == "chalk" {
		os.Exit(chalk.Main(os.Args[2:]))
	}
	os.Exit(chock.Main(os.Args[2:]))
}

type plant struct {
	kind  string
	at    int
	trace *os.File

	mu    sync.Mutex
	steps int
}

func (p *plant) step(name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.steps++
	fmt.Fprintln(p.trace, name)
	if p.kind == "full-disk" && p.steps > p.at && needsSpace(name) {
		return syscall.ENOSPC
	}
	if p.steps != p.at && !isNewPlace(name) {
		return nil
	}
	switch p.kind {
	case "no-space", "full-disk":
		return syscall.ENOSPC
	case "power-cut":
		killChildren()
		fallthrough
	case "kill":
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	case "ctrl-c":
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(20 * time.Millisecond) // so that the program has heard of it
	case "pause":
		p.pause()
	case "gc":
		if out, err := exec.Command("git", "-C", os.Getenv("FAULT_REPOSITORY"), "gc", "--quiet", "--prune=now").
			CombinedOutput(); err != nil {
			log.Printf("the gc failed: %s", out)
		}
	}
	return nil
}

// isNewPlace reports whether a step writes, from a place where no earlier run has failed. A kill before a read
// leaves the same files as one before the next write.
func isNewPlace(step string) bool {
	path := os.Getenv("FAULT_PLACES")
	writes := needsSpace(step) ||
		slices.Contains([]string{"rename", "remove", "git push", "git fetch", "git branch", "git worktree"}, step)
	if path == "" || !writes {
		return false
	}
	callers := make([]uintptr, 100)
	place := fmt.Sprintf("%s %x\n", step, callers[:runtime.Callers(0, callers)])
	earlier, _ := os.ReadFile(path) // the first run finds none
	if strings.Contains(string(earlier), place) {
		return false
	}
	if err := os.WriteFile(path, append(earlier, place...), 0o600); err != nil {
		log.Fatal(err)
	}
	return true
}

// pause waits until the test, which may change the world meanwhile, has removed a file beside the trace.
func (p *plant) pause() {
	sign := p.trace.Name() + ".paused"
	for err := os.WriteFile(sign, nil, 0o600); err == nil; _, err = os.Stat(sign) {
		time.Sleep(time.Millisecond)
	}
}

// needsSpace reports whether a step would fail on a disk that stays full.
func needsSpace(step string) bool {
	if step == "log" || step == "create" || strings.HasPrefix(step, "write ") {
		return true
	}
	writers := []string{
		"add", "checkout", "checkout-index", "chock-state", "commit", "commit-tree", "merge", "read-tree", "rebase",
		"unpack-objects", "update-index", "update-ref", "write-tree",
	}
	return slices.Contains(writers, step[strings.LastIndexByte(step, ' ')+1:])
}

// killChildren takes along the processes that would otherwise tidy up after this one.
func killChildren() {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for _, child := range strings.Fields(string(children)) {
			if pid, err := strconv.Atoi(child); err == nil {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
