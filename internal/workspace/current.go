package workspace

import (
	"fmt"
	"os"
	"path/filepath"
)

// WorkingDir is the current directory, without links.
func WorkingDir() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("the current directory cannot be read: %w; change to the project's", err)
	}
	return filepath.EvalSymlinks(dir)
}

// Current is the project that the person is in, and where in it they stand.
func Current() (project *Project, subdir string, err error) {
	dir, err := WorkingDir()
	if err != nil {
		return nil, "", err
	}
	return At(dir)
}

// At is the project that holds a folder, and where in it that is.
func At(dir string) (project *Project, subdir string, err error) {
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, "", err
	}
	if project, err = FindProject(dir); err != nil {
		return nil, "", err
	}
	subdir, err = filepath.Rel(project.Root, dir)
	return project, subdir, err
}
