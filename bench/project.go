package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

func write(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(content), 0o644))
}

func runIn(dir string, argv ...string) string {
	out, err := command(dir, argv...).CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%q: %w\n%s", argv, err, out))
	}
	return string(out)
}

// project returns a packed git project of so many source-like files, about 5 kB each.
func project(files int) string {
	dir := filepath.Join(scratch, fmt.Sprint("project", files))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	words := strings.Fields("value index buffer request handler error config count reader writer state parse")
	random := rand.New(rand.NewPCG(1, 1))
	word := func() string { return words[random.IntN(len(words))] }
	for i := range files {
		var b strings.Builder
		for range 30 + random.IntN(100) {
			fmt.Fprintf(&b, "func %s%d(%s int) int { return %s(%d) + %s }\n", word(), random.IntN(1e6), word(), word(), random.IntN(100), word())
		}
		write(filepath.Join(dir, fmt.Sprintf("pkg%d/sub%d/file%d.go", i/500, i/20, i)), b.String())
	}
	runIn(dir, "sh", "-ec", "git init -q; git add .; git -c gc.auto=0 -c user.name=bench -c user.email=bench@localhost commit -qm files; git gc -q; "+
		"sleep 1; git status; sync") // as in a project in use, the index is newer than the files
	return dir
}
