package prompt

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"chock/internal/agent/skills"
	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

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

// The layers of instructions, beside those of a library.
const (
	Subtree = "subtree"
	Session = "session"
)

// Sources say where a prompt's files are.
type Sources struct {
	ConfigDir string
	// Named are the project's files, as chock.zon names them, and Given those of the command line.
	Named, Given []string
	// Locate resolves a path of the project, or refuses it. It returns "" if nothing is there.
	Locate func(path string) (string, error)
}

// Load reads each layer of instructions, in order. A file that two of them name is read once.
func Load(from Sources) (all []Instructions, _ error) {
	seen := map[string]bool{}
	add := func(layer, name, path string, required bool) error {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			if required {
				return fmt.Errorf("the instructions %s cannot be read: there is no such file; "+
					"restore it, or stop naming it", name)
			}
			return nil
		}
		one, err := read(path)
		if err != nil {
			return fmt.Errorf("the instructions %s cannot be read: %w", name, err)
		}
		one.Layer = layer
		one.Path = text.Valid(name)
		if !seen[layer+path] {
			seen[layer+path] = true
			all = append(all, one)
		}
		return nil
	}
	own := filepath.Join(from.ConfigDir, InstructionsFile)
	err := add(skills.Operator, own, own, false)
	for i, name := range append([]string{InstructionsFile}, from.Named...) {
		path, refused := from.Locate(name)
		if refused != nil {
			return nil, fmt.Errorf("the instructions %s are refused: %w", name, refused)
		}
		if err == nil {
			err = add(skills.Project, name, path, i > 0)
		}
	}
	for _, path := range from.Given {
		if err == nil {
			err = add(Session, path, path, true)
		}
	}
	return all, err
}

func read(path string) (one Instructions, _ error) {
	f, info, err := text.Open(path)
	if err != nil {
		return one, err
	}
	defer f.Close()
	sum := sha256.New()
	// Four times the limit leaves enough once UTF-16 and CRLF have been decoded.
	head, err := io.ReadAll(io.LimitReader(io.TeeReader(f, sum), 4*MaxInstructions+8))
	if err == nil {
		_, err = io.Copy(sum, f)
	}
	whole := text.Valid(text.Clean(head))
	one.SHA256 = hex.EncodeToString(sum.Sum(nil))
	one.Text = text.Head(whole, MaxInstructions)
	one.Size = info.Size()
	one.Cut = len(whole) > MaxInstructions
	return one, err
}
