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
	args := strings.Fields("value index buffer request handler error config count reader writer state parse")
	random := rand.New(rand.NewPCG(1, 1))
	word := func() string { return args[random.IntN(len(args))] }
	for i := range files {
		var b strings.Builder
		for range 30 + random.IntN(100) {
			fmt.Fprintf(&b, "func %s%d(%s int) int { return %s(%d) + %s }\n",
				word(), random.IntN(1e6), word(), word(), random.IntN(100), word())
		}
		write(filepath.Join(dir, fmt.Sprintf("pkg%d/sub%d/file%d.go", i/500, i/20, i)), b.String())
	}
	runIn(dir, "sh", "-ec", "git init -q; git add .; "+
		"git -c gc.auto=0 -c user.name=bench -c user.email=bench@localhost commit -qm files; git gc -q; "+
		"sleep 1; git status; sync") // as in a project in use, the index is newer than the files
	return dir
}

// history makes a packed project of 1,000 files, in which each commit changes a line in two of them.
func history(commits int) string {
	dir := filepath.Join(scratch, fmt.Sprint("history", commits))
	random := rand.New(rand.NewPCG(2, 2))
	line := func() string {
		return fmt.Sprintf("func f%d(n int) int { return n + %d }\n", random.IntN(1e6), random.IntN(1e6))
	}
	files := make([][]string, 1000)
	var stream strings.Builder
	store := func(file int) {
		content := strings.Join(files[file], "")
		fmt.Fprintf(&stream, "M 644 inline pkg%d/file%d.go\ndata %d\n%s\n", file/25, file, len(content), content)
	}
	for i := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter bench <bench@localhost> %d +0000\ndata 6\nchange\n",
			1_700_000_000+i)
		for file := 0; i == 0 && file < len(files); file++ {
			for range 60 {
				files[file] = append(files[file], line())
			}
			store(file)
		}
		for range 2 {
			file := random.IntN(len(files))
			files[file][random.IntN(60)] = line()
			store(file)
		}
	}
	write(dir+".stream", stream.String())
	runIn(scratch, "sh", "-ec", `git init -q -b main "$0"; cd "$0"; git fast-import --quiet <"$0.stream"; `+
		`git repack -adfq; git reset -q --hard`, dir)
	return dir
}
