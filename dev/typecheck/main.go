// Command typecheck checks that packages would compile for the system that GOOS and GOARCH name.
//
// `go vet` for another system first compiles every dependency for it, which takes minutes. This reads only the
// declarations of dependencies, and takes seconds.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
)

// listed is the part of `go list -json` that is needed.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Module          struct{ Main bool }
}

// importer finds the imports of one package among those that were checked before it.
type importer struct {
	checked map[string]*types.Package
	renamed map[string]string
}

func (im importer) Import(path string) (*types.Package, error) {
	if vendored, found := im.renamed[path]; found {
		path = vendored
	}
	if pkg := im.checked[path]; pkg != nil {
		return pkg, nil
	}
	return nil, errors.New("it has no files for this system")
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(patterns []string) error {
	args := []string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Module"}
	list := exec.Command("go", append(args, patterns...)...)
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return err
	}
	files := token.NewFileSet()
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	var faults error
	for in := json.NewDecoder(bytes.NewReader(out)); in.More(); { // each package comes after its imports
		var pkg listed
		if err := in.Decode(&pkg); err != nil {
			return err
		}
		if checked[pkg.ImportPath] == nil {
			checked[pkg.ImportPath], err = check(files, pkg, importer{checked, pkg.ImportMap})
			faults = errors.Join(faults, err)
		}
	}
	return faults
}

func check(files *token.FileSet, pkg listed, imports importer) (_ *types.Package, faults error) {
	var parsed []*ast.File
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(files, filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, file)
	}
	config := types.Config{
		Importer:         imports,
		IgnoreFuncBodies: !pkg.Module.Main,
		Error:            func(err error) { faults = errors.Join(faults, err) },
	}
	result, _ := config.Check(pkg.ImportPath, files, parsed, nil) // Error has had each fault
	return result, faults
}
