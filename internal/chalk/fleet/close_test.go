package fleet

import (
	"os"
	"strings"
	"testing"

	"chock/internal/base/git"
	"chock/internal/chalk/chalkconf"
	"chock/internal/chalk/ticket"
	"chock/internal/config"
	"chock/internal/ui/console"
)

// newFleet holds an epic of a new repository, and returns what the fleet says too.
func newFleet(t *testing.T) (*Fleet, *strings.Builder) {
	dir := t.TempDir()
	state := t.TempDir()
	if _, err := (git.Repo{Dir: dir}).Writable().Run("init"); err != nil {
		t.Fatal(err)
	}
	out := console.New("chalk", nil, nil)
	repo, err := ticket.OpenRepo(config.Dirs{State: state + "/chock", Data: state + "/data/chock"}, dir, out)
	if err != nil {
		t.Fatal(err)
	}
	epic, err := repo.Epics().Lock("EPIC", chalkconf.Settings{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(epic.Ticket.Release)
	said := &strings.Builder{}
	out.CopyTo(said)
	return &Fleet{Epic: epic}, said
}

func ended(name ticket.Name, phase ticket.Phase) Cell {
	return Cell{Ticket: name, Stage: Ended, Outcome: &ticket.Outcome{Phase: phase, Done: phase == ticket.Submitted}}
}

func TestAFleetExitsZeroOnlyIfEveryTicketIsDone(t *testing.T) {
	f, _ := newFleet(t)
	done := ended("A", ticket.Submitted)
	for name, c := range map[string]struct {
		board Board
		code  int
		phase ticket.Phase
	}{
		"all done":      {Board{done}, 0, ticket.Finished},
		"never started": {Board{done, {Ticket: "B"}}, ticket.ExitFailed, ticket.Stopped},
		"still running": {Board{{Ticket: "B", Stage: Running}}, ticket.ExitFailed, ticket.Stopped},
		"waits for lost work": {Board{done, {Ticket: "B", After: []ticket.Name{"A"}}},
			ticket.ExitFailed, ticket.Stopped},
		"no board":             {nil, ticket.ExitFailed, ticket.Stopped},
		"finished, not pushed": {Board{ended("B", ticket.Finished)}, ticket.ExitFailed, ticket.Failed},
		"not ready": {Board{ended("B", ticket.Unready), {Ticket: "C"}},
			ticket.ExitNotReady, ticket.Unready},
		"detained, and failing": {Board{ended("B", ticket.Detained), ended("C", ticket.Failed)},
			ticket.ExitDetention, ticket.Detained},
	} {
		code := f.Close(c.board, nil)
		stored, err := f.Epic.Ticket.Repo.Epics().Folder("EPIC").Load()
		if err != nil || code != c.code || stored.Phase != c.phase {
			t.Errorf("%s: exit %d, phase %s, %v", name, code, stored.Phase, err)
		}
	}
}

func TestAFleetNamesTheRunFilesThatItCannotUse(t *testing.T) {
	f, said := newFleet(t)
	epicState := f.Epic.Path("state.json")
	ticketState := string(f.Epic.Ticket.Repo.Folder("A")) + "/state.json"
	for _, path := range []string{epicState, ticketState} {
		if err := os.MkdirAll(path+"/in the way", 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if code := f.Close(Board{ended("A", ticket.Submitted)}, nil); code != ticket.ExitFailed {
		t.Errorf("exit %d", code)
	}
	f.Close(Board{ended("A", ticket.Detained)}, nil)
	for _, path := range []string{epicState, ticketState} {
		if !strings.Contains(said.String(), path) {
			t.Errorf("%s is not named in:\n%s", path, said)
		}
	}
}
