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

func core(r *report) {
	small, large := project(1), project(15_000)
	on := func(a agent, dir string, commands [][]string) func() session {
		return func() session { return a.run(dir, commands) }
	}
	got := alternate(on(chock(standin.Anthropic), small, echoes(30)), on(codex, small, echoes(30)), on(pi, small, echoes(30)))
	ours, theirs := got[0], got[1]
	turn := func(s session) float64 { return s.between(0, 30) }
	r.ratio("Reply to next request", "ms", medianOf(ours, turn), "pi, no sandbox", medianOf(got[2], turn), 0.75)
	r.ratio("Reply to next request", "ms", medianOf(ours, turn), "Codex", medianOf(theirs, turn), 0.1)
	r.ratio("Start to first request, one file", "ms", medianOf(ours, session.toFirst), "Codex", medianOf(theirs, session.toFirst), 0.4)
	got = alternate(on(chock(standin.Anthropic), large, echoes(1)), on(codex, large, echoes(1)))
	r.ratio("Start to first request, 15,000 files", "ms", medianOf(got[0], session.toFirst), "Codex", medianOf(got[1], session.toFirst), 0.4)
	r.ratio("Peak memory", "MiB", medianOf(ours, session.memory), "Codex", medianOf(theirs, session.memory), 0.4)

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

	got = alternate(on(chock(standin.Anthropic), small, echoes(305)),
		on(chock(standin.Anthropic), small, [][]string{{"sh", "-c", "yes | head -c 1G"}}), on(chock(standin.Anthropic), small, echoes(1)))
	around := func(turn int) float64 {
		return medianOf(got[0], func(s session) float64 { return s.between(turn-5, turn+5) })
	}
	r.ratio("Turn 300", "ms", around(300), "turn 10", around(10), 3)
	loud, quiet := medianOf(got[1], session.memory), medianOf(got[2], session.memory)
	r.row("Memory while a command prints 1 GiB", fmt.Sprintf("%.1f MiB", loud), fmt.Sprintf("one line, %.1f MiB", quiet),
		fmt.Sprintf("%+.1f MiB", loud-quiet), "≤ 16 MiB more", loud-quiet <= 16)
}
