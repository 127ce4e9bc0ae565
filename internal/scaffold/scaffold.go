// Package scaffold writes the files with which a project starts to use Chalk.
package scaffold

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"chock/internal/chalkconf"
	"chock/internal/forge"
)

var (
	//go:embed config
	settings string
	//go:embed textbook.md
	textbook string
)

// Where the gates go. A project that has a pipeline gets a file for it to include.
const (
	GitHubFile   = ".github/workflows/chalk-gate.yml"
	GitLabFile   = ".gitlab-ci.yml"
	IncludedFile = chalkconf.Dir + "/gitlab-ci.yml"
)

// File is one that Write made, or found and left.
type File struct {
	Path    string
	Written bool
	// Stage is that of the job, in a file for GitLab.
	Stage string
}

// Write makes each file that is not there yet.
func Write(dir string, g Guess, kind forge.Kind) (files []File, _ error) {
	root, err := os.OpenRoot(dir) // so that no link in the repository leads elsewhere
	if err != nil {
		return nil, err
	}
	defer root.Close()
	gate, pipeline := gateFile(root.FS(), g, kind)
	filled := strings.NewReplacer("{{test}}", line("TEST_CMD", g.Test), "{{setup}}", line("SETUP_CMD", g.SetUp), "{{report}}", line("TEST_REPORT", g.report)).Replace(settings)
	contents := map[string]string{chalkconf.File: filled, chalkconf.Textbook: textbook, gate.Path: pipeline}
	for _, f := range []File{{Path: chalkconf.File}, {Path: chalkconf.Textbook}, gate} {
		err := create(root, f.Path, contents[f.Path])
		if err != nil && !errors.Is(err, errThere) {
			return files, fmt.Errorf("%s cannot be written: %w", f.Path, err)
		}
		f.Written = err == nil
		files = append(files, f)
	}
	return files, nil
}

func line(key, value string) string {
	if value == "" {
		return "# CHALK_" + key + "="
	}
	return `CHALK_` + key + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

var errThere = errors.New("it exists")

func create(root *os.Root, name, content string) error {
	if _, err := root.Lstat(name); err == nil {
		return errThere
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}
