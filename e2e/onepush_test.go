package e2e

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Every git command is a list of strings, so a second way to push would have one of these words as a literal.
func TestOnlyOneFilePushes(t *testing.T) {
	verbs := []string{"push", "send-pack", "http-push", "send-email"}
	var pushers []string
	for _, top := range []string{"../cmd", "../internal"} {
		err := filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source := must(os.ReadFile(path))
			var s scanner.Scanner
			s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
			for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
				if kind == token.STRING && slices.Contains(verbs, strings.Trim(literal, "\"`")) {
					pushers = append(pushers, path)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"../internal/checkout/push.go"}; !slices.Equal(slices.Compact(pushers), want) {
		t.Errorf("these files push: %v; only %v may", pushers, want)
	}
}
