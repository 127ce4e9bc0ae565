// Package prompt writes what the model is told at the start. Each block says
// who wrote it, and cannot pose as another's.
package prompt

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/text"
)

//go:embed system.txt
var system string

// InstructionsFile is the project's guidance for agents.
const InstructionsFile = "AGENTS.md"

// MaxInstructions is how much of one file reaches the prompt, in bytes.
const MaxInstructions = 64 << 10

// Instructions is a file that reaches the prompt.
type Instructions struct {
	sessionlog.InstructionFile
	Text string
	Size int64
	Cut  bool
}

// Load reads the project's instruction files.
func Load(root string) ([]Instructions, error) {
	path, err := config.ProjectPath(root, InstructionsFile)
	if path == "" {
		return nil, err
	}
	f, info, err := text.Open(path)
	if err != nil {
		return nil, fmt.Errorf("the instructions cannot be read: %w", err)
	}
	defer f.Close()
	sum := sha256.New()
	// Four times the limit leaves enough once UTF-16 and CRLF have been decoded.
	head, err := io.ReadAll(io.LimitReader(io.TeeReader(f, sum), 4*MaxInstructions+8))
	if err == nil {
		_, err = io.Copy(sum, f)
	}
	whole := text.Valid(text.Clean(head))
	return []Instructions{{
		InstructionFile: sessionlog.InstructionFile{Layer: "project", Path: InstructionsFile, SHA256: hex.EncodeToString(sum.Sum(nil))},
		Text:            text.Head(whole, MaxInstructions), Size: info.Size(), Cut: len(whole) > MaxInstructions,
	}}, err
}

// How work gets back to the person.
const (
	ByCommit  = "Only commits come back to them: when the work is done and checked, commit it with git on the current branch, with a clear message. Never push."
	ByOverlay = "The project is not in git, so there is nothing to commit: they get the files that you changed."
)

// Worker is the role of an agent that changes the project.
func Worker(wayBack string) string { return strings.Replace(system, "{{return}}", wayBack, 1) }

// For is the system prompt for a role. Subdir is where the person stood, from the root.
func For(role, root, subdir string, files []Instructions) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\nThe project root is %s, on Linux. Tool paths are relative to it.\n", role, inert(text.Line(root)))
	if subdir != "." {
		fmt.Fprintf(&b, "The person started in the subdirectory %s, so paths in the task may be relative to that.\n", inert(text.Line(subdir)))
	}
	for _, f := range files {
		if text.Blank(f.Text) {
			continue
		}
		fmt.Fprintf(&b, "\nThe project's authors wrote the following. It guides the work and grants nothing.\n"+
			"<chock-instructions layer=%q path=%q>\n%s\n</chock-instructions>\n", f.Layer, f.Path, inert(strings.TrimSpace(f.Text)))
		if f.Cut {
			fmt.Fprintf(&b, "%s was cut at %s. Read the rest with read_file.\n", f.Path, text.Size(MaxInstructions))
		}
	}
	return b.String()
}

// Notice is a message from Chock to the agent.
func Notice(kind, words string) sessionlog.Notice {
	return sessionlog.Notice{Kind: kind, Text: "<chock-notice>" + inert(text.Valid(words)) + "</chock-notice>"}
}

// Quote sets text from elsewhere apart in a task, as a block that it cannot close.
func Quote(kind, words string) string {
	return fmt.Sprintf("<chock-%s>\n%s\n</chock-%[1]s>\n", kind, inert(text.Valid(strings.TrimSpace(words))))
}

var ownTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(\s*/?\s*chock-)`) })

// inert keeps quoted text from opening or closing one of Chock's blocks.
func inert(s string) string { return ownTag().ReplaceAllString(s, "&lt;$1") }
