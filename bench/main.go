// Command bench measures Chock beside other agents, against a scripted model
// server, and holds each figure to its target. Run it with bench/run.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"chock/internal/workspace"
)

var (
	chockPath = flag.String("chock", "", "the chock binary, with chalk beside it")
	peersDir  = flag.String("peers", "", "the folder that holds codex and pi")
	runs      = flag.Int("runs", 5, "runs of each kind, after one to warm up")
	group     = flag.String("group", "", "measure only this group: core, sandbox, chalk, log, interface, daemon, fleet, or packages, which is not run otherwise")
	only      = flag.String("only", "", "among the packages, run only those whose name matches")
)

// scratch holds the projects and each agent's home.
var scratch string

func main() {
	log.SetFlags(0)
	flag.Parse()
	scratch = must(os.MkdirTemp("", "chock-bench-"))
	var r report
	for _, g := range []struct {
		name    string
		measure func(*report)
	}{{"core", core}, {"sandbox", sandboxTargets}, {"chalk", chalkTargets}, {"log", logTargets}, {"interface", interfaceTargets}, {"daemon", daemonTargets},
		{"fleet", fleetTargets}, {"packages", packages}} {
		if *group == "" && g.name != "packages" || *group == g.name {
			g.measure(&r)
		}
	}
	check(workspace.RemoveAll(scratch))
	fmt.Print("| Measure | Chock | Compared with | Result | Target | Met |\n|---|---|---|---|---|---|\n" + r.String())
	if r.missed {
		os.Exit(1)
	}
}

func check(err error) {
	if err != nil {
		log.Fatalf("%v\n(the files are kept in %s)", err, scratch)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// report is a Markdown table.
type report struct {
	strings.Builder
	missed bool
}

func (r *report) row(measure, ours, theirs, result, target string, met bool) {
	verdict := "yes"
	if !met {
		verdict, r.missed = "**no**", true
	}
	fmt.Fprintf(r, "| %s | %s | %s | %s | %s | %s |\n", measure, ours, theirs, result, target, verdict)
}

func (r *report) ratio(measure, unit string, ours float64, other string, theirs, most float64) {
	r.row(measure, fmt.Sprintf("%.1f %s", ours, unit), fmt.Sprintf("%s, %.1f %s", other, theirs, unit),
		fmt.Sprintf("%.2f ×", ours/theirs), fmt.Sprintf("≤ %g ×", most), ours/theirs <= most)
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// alternate takes turns between the subjects, so that the machine's drift falls on all alike.
func alternate[T any](subjects ...func() T) [][]T {
	results := make([][]T, len(subjects))
	for round := range *runs + 1 {
		for i, subject := range subjects {
			if result := subject(); round > 0 {
				results[i] = append(results[i], result)
			}
		}
	}
	return results
}

func medianOf[T any](results []T, measure func(T) float64) float64 {
	values := make([]float64, len(results))
	for i, result := range results {
		values[i] = measure(result)
	}
	return median(values)
}
