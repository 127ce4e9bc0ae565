package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"chock/internal/base/text"
	"chock/internal/chalk/fleet"
	"chock/internal/chalk/ticket"
	"chock/internal/testutil/fakeforge"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/services"
)

// Each ticket has two checkpoints, so with its spec check and review it makes six requests.
const fleetTickets = 9

var modelDelay = flag.Duration("delay", 2*time.Second, "in the fleet group, how long the model holds each request")

// fleetRun is what one epic took.
type fleetRun struct {
	took, cpu time.Duration
	// idleKiB is a worker's own memory, and busyKiB that of the largest process below it.
	idleKiB, busyKiB                  int
	pushes, remoteKiB                 int
	events, historyBytes, connections int
	storedBytes                       int
}

func fleetTargets(r *report) {
	one := runFleet(1)
	three := runFleet(3)
	hourly := func(f fleetRun) float64 { return fleetTickets / f.took.Hours() }
	ratio := hourly(three) / hourly(one)
	r.row("Tickets an hour on three workers", fmt.Sprintf("%.0f", hourly(three)),
		fmt.Sprintf("on one, %.0f", hourly(one)), fmt.Sprintf("%.2f ×", ratio), "≥ 2.7 ×", ratio >= 2.7)
	each := func(what string, all int, unit string) {
		r.row("For each ticket: "+what, fmt.Sprintf("%.1f %s", float64(all)/fleetTickets, unit), "", "", "", true)
	}
	each("time beyond the model's", int((one.took - fleetTickets*6*(*modelDelay)).Milliseconds()), "ms")
	each("processor time", int(three.cpu.Milliseconds()), "ms")
	each("pushes", three.pushes, "")
	each("growth of the remote, packed", three.remoteKiB, "KiB")
	each("Temporal events", three.events, "")
	each("Temporal history", three.historyBytes/1024, "KiB")
	each("PostgreSQL connections", three.connections, "")
	each("PostgreSQL rows", three.storedBytes/1024, "KiB")
	r.row("A worker's peak memory, and that of a run below it",
		fmt.Sprintf("%d MiB, %d MiB", three.idleKiB/1024, three.busyKiB/1024), "", "", "", true)
}

// runFleet has workers of one slot each, with a home and a clone each, do an epic of tickets that stand alone.
func runFleet(workers int) (f fleetRun) {
	temporal := must(services.Temporal())
	postgres := must(services.Postgres())
	model := fakemodel.Start()
	forge := fakeforge.Start()
	defer func() { temporal.Stop(); postgres.Stop(); model.Close(); forge.Close() }()
	dir := must(os.MkdirTemp(scratch, "fleet"))
	remote := filepath.Join(dir, fakeforge.Path+".git")
	runIn(dir, "git", "clone", "-q", "--bare", "--no-local", project(100), remote)
	chalk := func(machine string, args ...string) *exec.Cmd {
		home := filepath.Join(dir, machine)
		runIn(dir, "git", "clone", "-q", "--no-local", remote, home+"/clone")
		chock().command(home, model.URL) // it writes the provider's settings
		cmd := command(home+"/clone", append([]string{filepath.Join(filepath.Dir(*chockPath), "chalk")}, args...)...)
		cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "CHALK_MODEL=scripted", "CHALK_TEST_CMD=true",
			"CHALK_FORGE_URL=" + forge.URL,
			"GITHUB_TOKEN=" + fakeforge.Token, "CHALK_TEMPORAL_ADDRESS=" + temporal.URL, "CHALK_DB_URL=" + postgres.URL}
		return cmd
	}
	var all []*exec.Cmd
	for i := range workers {
		worker := chalk(fmt.Sprint("worker", i), "worker")
		said := &text.Last{Limit: 4000}
		worker.Env = append(worker.Env, "CHALK_MAX_PARALLEL=1")
		worker.Stdout = said
		worker.Stderr = said
		check(worker.Start())
		for start := time.Now(); !strings.Contains(said.String(),
			"takes the tickets"); time.Sleep(10 * time.Millisecond) {
			if time.Since(start) > time.Minute {
				check(fmt.Errorf("the worker did not start: %s", said))
			}
		}
		all = append(all, worker)
	}
	model.Answer(func(r *fakemodel.Request) (step fakemodel.Step) {
		f.busyKiB = max(f.busyKiB, peakBelow(all[0].Process.Pid))
		switch tool := r.Tools[len(r.Tools)-1]; {
		case tool != "report_loop":
			step = fakemodel.Use(tool, `{"pass":true}`)
		case len(r.Texts(fakemodel.Result)) > 0:
			step = fakemodel.Use(tool, `{"status":"done","summary":"Done."}`)
		default:
			step = fakemodel.Shell(`date +%N >>pkg0/sub0/file0.go; sed -i '0,/\[ \]/s//[x]/' specs/*.md`)
		}
		step.Delay = *modelDelay
		return step
	})
	var plan fleet.Plan
	for i := range fleetTickets {
		plan.Workstreams = append(plan.Workstreams, fleet.Workstream{
			Ticket:      ticket.Name(fmt.Sprint("T-", i)),
			Title:       "Two steps",
			Checkpoints: []string{"one", "two"},
		})
	}
	write(dir+"/plan.json", string(plan.JSON()))
	packed := func() int {
		return number(runIn(remote, "sh", "-ec", "git gc -q; git count-objects -v | sed -n 's/size-pack: //p'"))
	}
	before := packed()
	epic := chalk("person", "fleet", "EPIC", "--yes", "--plan", dir+"/plan.json")
	start := time.Now()
	out, err := epic.CombinedOutput()
	f.took = time.Since(start)
	for _, worker := range all {
		f.idleKiB = max(f.idleKiB, peakOf(worker.Process.Pid))
		_ = worker.Process.Signal(syscall.SIGTERM)
		_ = worker.Wait() // it exits 143
		f.cpu += worker.ProcessState.UserTime() + worker.ProcessState.SystemTime()
	}
	if err != nil || len(forge.Requests()) != fleetTickets {
		check(fmt.Errorf("the fleet opened %d requests: %w\n%s", len(forge.Requests()), err, out))
	}
	f.remoteKiB = packed() - before
	f.pushes = fleetTickets +
		number(runIn(remote, "git", "rev-list", "--count", "--glob=refs/chalk/tickets", "--not", "--branches"))
	f.readServices(temporal.URL, postgres.URL)
	return f
}

func number(s string) int { return must(strconv.Atoi(strings.TrimSpace(s))) }

func (f *fleetRun) readServices(temporal, postgres string) {
	var listed []struct{ HistoryLength, HistorySizeBytes string }
	for len(listed) == 0 || listed[0].HistoryLength == "" { // the list lags
		check(json.Unmarshal([]byte(runIn(scratch, "temporal", "workflow", "list", "--address", temporal,
			"--output", "json")), &listed))
	}
	f.events = number(listed[0].HistoryLength)
	f.historyBytes = number(listed[0].HistorySizeBytes)
	ctx := context.Background()
	db := must(pgx.Connect(ctx, postgres))
	check(db.QueryRow(ctx, "SELECT sessions, (SELECT sum(pg_column_size(s)) FROM chalk.sessions s) FROM "+
		"pg_stat_database WHERE datname = current_database()").Scan(&f.connections, &f.storedBytes))
	check(db.Close(ctx))
}
