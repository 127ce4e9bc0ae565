package chalk

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"chock/internal/base/text"
	"chock/internal/chalk/ticket"
	"chock/internal/cli"
)

func (a *app) statusCommand() *cobra.Command {
	return a.listing(&cobra.Command{
		Use:   "status [TICKET]",
		Short: "Show each ticket's state, loops, cost, detentions and human fixes",
		Args:  ticketFirst(cobra.MaximumNArgs(1)),
		RunE:  a.inRepo(a.status),
	})
}

// known returns the ticket that args name. With no arguments, it returns the current worktree's ticket.
func known(repo *ticket.Repo, args []string) (name ticket.Name, err error) {
	if len(args) == 0 {
		name, _, err = repo.Current()
		return name, err
	}
	name = ticket.Name(args[0])
	if !slices.Contains(repo.Names(), name) {
		return "", ticket.NotReady{Err: fmt.Errorf("this repository has no ticket %s; `chalk status` lists them", name)}
	}
	return name, nil
}

// runFiles returns the folder of run files for the ticket or epic that args name.
func runFiles(repo *ticket.Repo, args []string) (ticket.Folder, error) {
	if len(args) > 0 && slices.Contains(repo.Epics().Names(), ticket.Name(args[0])) {
		return repo.Epics().Folder(ticket.Name(args[0])), nil
	}
	name, err := known(repo, args)
	return repo.Folder(name), err
}

func (a *app) status(repo *ticket.Repo, args []string) error {
	names := repo.Names()
	if len(args) > 0 {
		name, err := known(repo, args)
		names = []ticket.Name{name}
		if err != nil {
			return err
		}
	}
	all := []ticket.Status{}
	rows := [][]string{{"TICKET", "STATE", "DONE", "LOOPS", "COST", "DETENTIONS", "FIXES", "BRANCH"}}
	notes := ""
	for _, name := range names {
		s, err := repo.Status(name)
		if err != nil && len(args) > 0 {
			return err
		}
		if err != nil { // one damaged ticket hides no other
			a.errOut.Warn(err.Error())
			continue
		}
		all = append(all, s)
		rows = append(rows, []string{string(name), string(s.State), fmt.Sprintf("%d/%d", s.Done, s.Checkpoints),
			strconv.Itoa(s.Loops), s.CostText,
			strconv.Itoa(s.Detentions), strconv.Itoa(s.HumanFixes), cmp.Or(s.DetentionBranch, s.Branch)})
		for _, note := range [][2]string{{"", s.Reason}, {"next: ", s.Next}, {"request: ", s.RequestURL}} {
			if note[1] != "" {
				notes += fmt.Sprintf("\n[%s] %s%s", name, note[0], text.Line(text.Flatten(note[1], 600)))
			}
		}
	}
	if len(args) == 0 {
		notes += fleetNotes(repo)
	}
	switch {
	case a.json:
		return cli.PrintJSON(all)
	case len(all) == 0 && notes == "":
		return cli.PrintLine("this repository has no tickets; make one with `chalk new TICKET \"title\"`")
	}
	if err := cli.PrintTable(rows); err != nil || notes == "" {
		return err
	}
	return cli.PrintLine(notes)
}

// fleetNotes name the epics that have more tickets than a listing shows.
func fleetNotes(repo *ticket.Repo) (notes string) {
	for _, name := range repo.Epics().Names() {
		s, err := repo.Epics().Folder(name).Load()
		switch _, running := repo.Epics().Folder(name).Holder(); {
		case err != nil:
			notes += fmt.Sprintf("\n[%s] %s", name, text.Line(err.Error()))
		case s.Phase == ticket.Finished || s.Phase == ticket.Idle:
		case s.Shared:
			notes += fmt.Sprintf("\n[%s] this fleet is with the workers; "+
				"`chalk fleet %[1]s` brings its tickets up to date here", name)
		case running:
			notes += fmt.Sprintf("\n[%s] this fleet is running; `chalk logs %[1]s -f` follows it", name)
		default:
			notes += fmt.Sprintf("\n[%s] this fleet is not finished; `chalk fleet %[1]s` goes on", name)
		}
	}
	return notes
}
