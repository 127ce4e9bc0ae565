package main

import (
	"fmt"
	"slices"

	"chock/internal/standin"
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
	small, large := project(1), project(15_000)
	// A peer's figures are the most that each of Chock's ratios to it may be.
	peers := []struct {
		name string
		agent
		turn, start, memory float64
	}{
		{"Codex", codex, 0.1, 0.4, 0.4}, {"pi, no sandbox", pi, 0.75, 0, 0},
		{name: "Claude Code", agent: claudeCode(true)}, {name: "Claude Code, no sandbox", agent: claudeCode(false)}, {name: "OpenCode, no sandbox", agent: openCode},
	}
	subjects := []func() session{on(chock(standin.Anthropic), small, echoes(30))}
	for _, p := range peers {
		subjects = append(subjects, on(p.agent, small, echoes(30)))
	}
	got := alternate(subjects...)
	for i, p := range peers {
		compare := func(measure, unit string, of func(session) float64, most float64) {
			r.ratio(measure, unit, medianOf(got[0], of), p.name, medianOf(got[i+1], of), most)
		}
		compare("Reply to next request", "ms", session.turn, p.turn)
		compare("Start to first request, one file", "ms", session.toFirst, p.start)
		compare("Peak memory", "MiB", session.memory, p.memory)
		compare("First request", "kB", session.firstSize, 0)
	}
	got = alternate(on(chock(standin.Anthropic), large, echoes(1)), on(codex, large, echoes(1)))
	r.ratio("Start to first request, 15,000 files", "ms", medianOf(got[0], session.toFirst), "Codex", medianOf(got[1], session.toFirst), 0.4)

	var sizes []int
	repeated, pairs := 0, 0
	for _, wire := range standin.Wires {
		requests := chock(wire).run(small, echoes(30)).requests
		sizes = append(sizes, len(requests[0].Body))
		for i, next := range requests[1:] {
			if pairs++; next.Repeats(requests[i]) {
				repeated++
			}
		}
	}
	size := float64(slices.Max(sizes)) / 1000
	r.row("First request, the largest of three formats", fmt.Sprintf("%.1f kB", size), "", "", "≤ 14 kB", size <= 14)
	r.row("Requests that repeat the one before as a prefix", fmt.Sprintf("%d of %d", repeated, pairs), "", "", "all", repeated == pairs)
	lateTurn(r, 1)
	loudCommand(r, 1)
}

func lateTurn(r *report, scale int) {
	got := alternate(on(chock(standin.Anthropic), project(1), echoes(300*scale+5)))
	around := func(turn int) float64 {
		return medianOf(got[0], func(s session) float64 { return s.between(turn-5, turn+5) })
	}
	r.ratio(fmt.Sprint("Turn ", 300*scale), "ms", around(300*scale), fmt.Sprint("turn ", 10*scale), around(10*scale), 3)
}

func loudCommand(r *report, gib int) {
	got := alternate(on(chock(standin.Anthropic), project(1), [][]string{{"sh", "-c", fmt.Sprintf("yes | head -c %dG", gib)}}), on(chock(standin.Anthropic), project(1), echoes(1)))
	loud, quiet := medianOf(got[0], session.memory), medianOf(got[1], session.memory)
	r.row(fmt.Sprintf("Memory while a command prints %d GiB", gib), fmt.Sprintf("%.1f MiB", loud), fmt.Sprintf("one line, %.1f MiB", quiet),
		fmt.Sprintf("%+.1f MiB", loud-quiet), "≤ 16 MiB more", loud-quiet <= 16)
}
