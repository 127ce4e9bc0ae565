// Command bench measures Chock beside other agents, against a scripted model
// server, and holds each figure to its target. Run it with bench/run.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"

	"chock/internal/workspace"
)

var (
	chockPath = flag.String("chock", "", "the chock binary, with chalk beside it")
	peersDir  = flag.String("peers", "", "the folder that holds codex, claude, opencode and pi")
	runs      = flag.Int("runs", 5, "runs of each kind, after one to warm up")
	group     = flag.String("group", "", "measure only this group: core, sandbox, chalk, log, interface, daemon, "+
		"fleet, remote, proof, audit; or tenfold, limits, packages or history, which are not run otherwise")
	only = flag.String("only", "", "in sandbox, tenfold, limits and packages, run only the rows whose name matches")
	once = flag.Bool("once", false, "in packages, run each suite once on each side, so that the times are of cold runs")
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
		usual   bool
	}{
		{"core", core, true}, {"interface", interfaceTargets, true}, {"daemon", daemonTargets, true},
		{"sandbox", sandboxTargets, true}, {"chalk", chalkTargets, true},
		{"fleet", fleetTargets, true}, {"log", logTargets, true}, {"audit", auditTargets, true},
		{"tenfold", tenfold, false},
		{"limits", limits, false}, {"packages", packages, false},
		{"proof", proofTargets, true}, {"remote", remoteTargets, true}, {"history", proveHistory, false},
	} {
		if *group == "" && g.usual || *group == g.name {
			fmt.Printf("\n## %s\n\n| Measure | Chock | Compared with | Result | Target | Met |\n"+
				"|---|---|---|---|---|---|\n", g.name)
			r.rows = 0
			g.measure(&r)
		}
	}
	check(workspace.RemoveAll(scratch))
	if r.rows == 0 {
		log.Fatal("nothing was measured; -help lists the groups")
	}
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

// tenfold measures each row that grows at ten times the size, on both of its sides.
func tenfold(r *report) {
	for _, row := range []struct {
		name    string
		measure func(r *report, scale int)
	}{{"turn", lateTurn}, {"output", loudCommand}, {"recall", recall}, {"listing", listing}, {"keys", keys}} {
		if chosen(row.name) {
			row.measure(r, 10)
		}
	}
}

func chosen(name string) bool { return regexp.MustCompile(*only).MatchString(name) }

// report is printed as it comes, as a Markdown table.
type report struct {
	rows   int
	missed bool
}

func (r *report) row(measure, ours, theirs, result, target string, met bool) {
	verdict := "yes"
	if !met {
		verdict = "**no**"
		r.missed = true
	} else if target == "" {
		verdict = ""
	}
	r.rows++
	fmt.Printf("| %s | %s | %s | %s | %s | %s |\n", measure, ours, theirs, result, target, verdict)
}

// ratio has no target if most is 0.
func (r *report) ratio(measure, unit string, ours float64, other string, theirs, most float64) {
	target := ""
	if most > 0 {
		target = fmt.Sprintf("≤ %g ×", most)
	}
	r.row(measure, fmt.Sprintf("%.1f %s", ours, unit), fmt.Sprintf("%s, %.1f %s", other, theirs, unit),
		fmt.Sprintf("%.2f ×", ours/theirs), target, most == 0 || ours/theirs <= most)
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
