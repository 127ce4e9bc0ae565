package stack

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestFlake8SkipsEnvironmentsAndWhatTheProjectExcludes(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"setup.py":        {},
		"tests/test_a.py": {},
		"env/pyvenv.cfg":  {},
		"setup.cfg":       {Data: []byte("[flake8]\r\nextend-exclude =\r\n  gen,\r\n  *_pb2.py\r\ncount = 1")},
	})
	if err != nil {
		t.Fatal(err)
	}
	const want = "flake8 --extend-exclude='.venv,venv,env,gen,*_pb2.py'"
	if got := ForTickets(dir).Test; !strings.HasSuffix(got, want) {
		t.Errorf("the rubric is %s, and should end in %s", got, want)
	}
}
