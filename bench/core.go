package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"chock/internal/base/text"
	"chock/internal/testutil/fakemodel"
)

func echoes(turns int) (scripts [][]string) {
	for i := range turns {
		scripts = append(scripts, []string{"/bin/echo", fmt.Sprint("turn", i)})
	}
	return scripts
}

func on(a agent, dir string, commands [][]string) func() session {
	return func() session { return a.run(dir, commands) }
}

func core(r *report) {
	small := project(1)
	large := project(15_000)
	// A peer's figures are the most that each of Chock's ratios to it may be.
	peers := []struct {
		name string
		agent
		turn, start, memory float64
	}{
		{"Codex", codex, 0.07, 0.2, 0.2}, {"pi, no sandbox", pi, 0.5, 0, 0},
		{name: "Claude Code", agent: claudeCode(true)}, {
			name:  "Claude Code, no sandbox",
			agent: claudeCode(false),
		}, {name: "OpenCode, no sandbox", agent: openCode},
	}
	subjects := []func() session{on(chock(), small, echoes(30))}
	for _, p := range peers {
		subjects = append(subjects, on(p.agent, small, echoes(30)))
	}
	byLine := chock()
	byLine.step = func(argv []string) fakemodel.Step {
		return fakemodel.Use("run_command", `{"command":%s}`, text.ShellWords(argv))
	}
	got := alternate(append(subjects, on(byLine, small, echoes(30)))...)
	r.ratio("Reply to next request, as a bash line", "ms", medianOf(got[len(subjects)], session.turn), "Codex",
		medianOf(got[1], session.turn), 0)
	for i, p := range peers {
		compare := func(measure, unit string, of func(session) float64, most float64) {
			r.ratio(measure, unit, medianOf(got[0], of), p.name, medianOf(got[i+1], of), most)
		}
		compare("Reply to next request", "ms", session.turn, p.turn)
		compare("Start to first request, one file", "ms", session.toFirst, p.start)
		compare("Peak memory", "MiB", session.memory, p.memory)
		compare("First request", "kB", session.firstSize, 0)
	}
	got = alternate(on(chock(), large, echoes(30)), on(codex, large, echoes(30)))
	r.ratio("Start to first request, 15,000 files", "ms", medianOf(got[0], session.toFirst), "Codex",
		medianOf(got[1], session.toFirst), 0.2)
	r.ratio("Reply to next request, 15,000 files", "ms", medianOf(got[0], session.turn), "Codex",
		medianOf(got[1], session.turn), 0)
	changingTurns(r)

	var sizes []int
	repeated := 0
	pairs := 0
	for _, wire := range fakemodel.Wires {
		requests := chockWith(wire, "claude-sonnet-5-5").run(withStack(), echoes(30)).requests
		sizes = append(sizes, len(requests[0].Body))
		for i, next := range requests[1:] {
			pairs++
			if next.Repeats(requests[i]) {
				repeated++
			}
		}
	}
	size := float64(slices.Max(sizes)) / 1000
	r.row("First request, the largest of three formats", fmt.Sprintf("%.1f kB", size), "", "", "≤ 9 kB", size <= 9)
	r.row("Requests that repeat the one before as a prefix", fmt.Sprintf("%d of %d", repeated, pairs), "", "",
		"all", repeated == pairs)
	lateTurn(r, 1)
	loudCommand(r, 1)
}

// withStack is a small project of which the first request has something to say on every line.
func withStack() string {
	dir := filepath.Join(scratch, "stack")
	for _, name := range []string{
		"go.mod", "README.md", "LICENSE", "Makefile", "cmd/app/main.go", "internal/app/app.go", "docs/index.md",
	} {
		write(filepath.Join(dir, name), "module app\n")
	}
	runIn(dir, "sh", "-ec",
		"git init -q; git add .; git -c user.name=bench -c user.email=bench@localhost commit -qm files --allow-empty")
	return dir
}

// changingTurns has each call change a file: by turns one that is tracked, and a new one. The last call undoes it all.
func changingTurns(r *report) {
	var commands [][]string
	for i := range 30 {
		file := []string{"pkg0/sub0/file0.go", fmt.Sprintf("pkg0/sub0/new%d.go", i)}[i%2]
		commands = append(commands, []string{"sh", "-c", fmt.Sprintf("echo '// turn %d' >>%s", i, file)})
	}
	commands = append(commands, []string{"sh", "-c", "rm pkg0/sub0/new*; sed -i '/^.. turn/d' pkg0/sub0/file0.go"})
	for _, size := range []struct {
		name  string
		files int
		most  float64
	}{{"one file", 1, 0}, {"15,000 files", 15_000, 0.5}} {
		got := alternate(on(chock(), project(size.files), commands), on(codex, project(size.files), commands))
		r.ratio("Reply to next request when each call changes a file, "+size.name, "ms", medianOf(got[0], session.turn),
			"Codex", medianOf(got[1], session.turn), size.most)
	}
}

func lateTurn(r *report, scale int) {
	got := alternate(on(chock(), project(1), echoes(300*scale+5)))
	around := func(turn int) float64 {
		return medianOf(got[0], func(s session) float64 { return s.between(turn-5, turn+5) })
	}
	r.ratio(fmt.Sprint("Turn ", 300*scale), "ms", around(300*scale), fmt.Sprint("turn ", 10*scale), around(10*scale), 3)
}

func loudCommand(r *report, gib int) {
	got := alternate(on(chock(), project(1), [][]string{{"sh", "-c", fmt.Sprintf("yes | head -c %dG", gib)}}),
		on(chock(), project(1), echoes(1)))
	loud := medianOf(got[0], session.memory)
	quiet := medianOf(got[1], session.memory)
	r.row(fmt.Sprintf("Memory while a command prints %d GiB", gib), fmt.Sprintf("%.1f MiB", loud),
		fmt.Sprintf("one line, %.1f MiB", quiet),
		fmt.Sprintf("%+.1f MiB", loud-quiet), "≤ 16 MiB more", loud-quiet <= 16)
}
