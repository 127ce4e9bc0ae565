package laptop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent"
	"chock/internal/base/fsutil"
	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/session"
	"chock/internal/session/link"
	"chock/internal/session/required"
	"chock/internal/sessionlog"
	"chock/internal/workspace/mirror"
)

// FlagsOf returns the part of a run's options that a host needs, or says which of them a host cannot serve.
func FlagsOf(o session.Options, choice provider.Choice, schemaFile string) (link.Flags, error) {
	if len(o.Added) > 0 {
		return link.Flags{}, errors.New("--add-dir does not go with --on, since only the project travels")
	}
	f := link.Flags{
		Subdir:     o.Subdir,
		Task:       o.Task,
		Piped:      o.Piped,
		Typed:      o.Typed,
		Choice:     choice,
		Delivery:   o.Delivery,
		Check:      o.Check,
		Rules:      o.Rules,
		Secrets:    o.Secrets,
		Variables:  o.Variables,
		DevShell:   o.DevShell,
		AllowDirty: o.AllowDirty,
		NoNotices:  o.NoNotices,
		MaxTurns:   o.MaxTurns,
		Publish:    o.Publish,

		// Another command may finish this start, from another folder.
		Schema:       absolute(schemaFile),
		Import:       absolute(o.Import),
		ExportDir:    absolute(o.ExportDir),
		ExportSyslog: absolute(o.ExportSyslog),
	}
	for _, path := range o.Instructions {
		f.Instructions = append(f.Instructions, absolute(path))
	}
	for _, b := range o.Operator.Bundles {
		if b.Path != config.MachineBundle {
			f.Bundles = append(f.Bundles, b.Path)
		}
	}
	return f, nil
}

func absolute(path string) string {
	if whole, err := filepath.Abs(text.Resolve(".", path)); err == nil && path != "" {
		return whole
	}
	return path
}

// inherit keeps the last run's bundles and denials, unless a flag changes them.
func inherit(f, last link.Flags) link.Flags {
	if len(f.Bundles) == 0 {
		f.Bundles = last.Bundles
	}
	for _, rule := range last.Rules {
		isChanged := slices.ContainsFunc(f.Rules, func(flag policy.Rule) bool { return flag.Action == rule.Action })
		if rule.Decision == policy.Deny && !isChanged {
			f.Rules = append(slices.Clip(f.Rules), rule)
		}
	}
	return f
}

// options returns this machine's options for a run with the flags.
func (r *Run) options(f link.Flags) (o session.Options, err error) {
	o = r.client.options
	project := *o.Project // a survey changes it
	o.Project = &project
	o.Rules = f.Rules
	o.Delivery = f.Delivery
	o.Screen = r.screen()
	o.Approver = person{r}
	if o.Operator.Bundles, err = config.LoadBundles(f.Bundles...); err != nil {
		return o, fmt.Errorf("%w; session %s runs under it, so put it back", err, r.ref.ID)
	}
	return o, nil
}

// prepare gathers all that the host needs for a run, and records the run on this machine.
func (r *Run) prepare(ctx context.Context, f link.Flags, last record, resumes bool) (start link.Start, err error) {
	f = inherit(f, last.Flags)
	if !resumes && logSize(r.ref.Path) > 0 {
		return start, fmt.Errorf("%s no longer has session %s, so start a new one", r.client.host, r.ref.ID)
	}
	o, err := r.options(f)
	if err != nil {
		return start, err
	}
	if err := f.Delivery.Check(ctx, o.Project, true); err != nil {
		return start, err
	}
	if err := required.By(o.Dirs, o.Operator.Bundles).Admit(ctx, o.Screen.Warn); err != nil {
		return start, err
	}
	start = link.Start{Host: r.client.host, Flags: f, Resume: resumes}
	if err := r.describeProject(o, &start); err != nil {
		return start, err
	}
	if start.Own, err = ownFiles(o.Dirs, f, o.Screen.Warn); err != nil {
		return start, err
	}
	if start.Variables, err = variablesOf(f); err != nil {
		return start, err
	}
	if err := noteGranted(o, start.Variables); err != nil {
		return start, err
	}
	if !f.OffersOnly {
		if start.Model, err = r.modelFor(ctx, o, f.Choice, resumes); err != nil {
			return start, err
		}
	}
	for _, port := range f.Publish {
		if err := r.listen(port); err != nil {
			return start, err
		}
	}
	return start, r.recordStart(start)
}

// describeProject adds the project's name, and the person's settings and answers as far as a host has use for them.
func (r *Run) describeProject(o session.Options, start *link.Start) error {
	id, err := machineID(o.Dirs)
	if err != nil {
		return err
	}
	if start.Mirror, err = mirror.NameOf(o.Project, id); err != nil {
		return err
	}
	settings, err := o.Project.Settings()
	if err != nil {
		return err
	}
	start.Identity = settings.RunIdentity("")
	repo, err := o.Project.Repository(o.Dirs)
	if err != nil {
		return err
	}
	start.Operator = forHost(o.Operator)
	if len(o.Operator.MCP) > 0 || o.Operator.Search != nil {
		o.Screen.Warn("the MCP servers and the search engine of your config.zon stay on this machine")
	}
	if start.Operator.Visiting.DenyRead, err = hiddenHere(o); err != nil {
		return err
	}
	trust, err := o.Dirs.Trust(repo)
	if err != nil {
		return err
	}
	start.Operator.Visiting.Trusted = trust.Trusted
	if start.Operator.Visiting.Saved, err = o.Dirs.SavedRules(repo); err != nil {
		return err
	}
	if daily := agent.DailyBudgetOf(o.Dirs, o.Operator.Bundles); daily != nil {
		if start.SpentToday, err = daily.Spent(); err != nil {
			return err
		}
	}
	start.Paths = answerFiles(o.Dirs, r.client.host, repo)
	maps.Copy(start.Paths, ownFolders(o.Dirs))
	start.Answers, err = r.readAnswers(repo)
	return err
}

// hiddenHere lists the files that the settings hide, as patterns from the project's root.
func hiddenHere(o session.Options) ([]config.Hidden, error) {
	settings, err := o.Operator.Project(o.Project.Root)
	hidden := settings.DenyRead
	for _, own := range o.Operator.Claude {
		hidden = append(hidden, own.Permissions(o.Project.Root).DenyRead...)
	}
	return hidden, err
}

// forHost copies the settings that shape a session, and no others, so that no key travels unasked.
func forHost(o config.Operator) config.Operator {
	sent := config.Operator{Prices: o.Prices, Models: o.Models, Policy: o.Policy, Hooks: o.Hooks, Claude: o.Claude}
	for _, b := range o.Bundles {
		b.Audit = config.Audit{} // its sinks are this machine's, and get the copy of the log
		sent.Bundles = append(sent.Bundles, b)
	}
	return sent
}

func variablesOf(f link.Flags) (values map[string]string, err error) {
	values = map[string]string{}
	for _, name := range f.Variables {
		value, isSet := os.LookupEnv(string(name))
		if !isSet {
			return nil, fmt.Errorf("--env names %s, which is not set; export it first", name)
		}
		values[string(name)] = value
	}
	for _, given := range f.Secrets {
		if values[string(given.Name)], err = runenv.SecretValue(given.Name); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// noteGranted has this machine refuse any work that holds one of the secrets which it sends.
func noteGranted(o session.Options, values map[string]string) error {
	var secrets []secret.Secret
	for name, value := range values {
		secrets = append(secrets, secret.FromVariable(name, value)...)
	}
	if len(secrets) == 0 {
		return nil
	}
	return o.Project.LoadGranted(o.Dirs, secret.NewSet(secrets))
}

func (r *Run) modelFor(ctx context.Context, o session.Options, c provider.Choice, resumes bool) (link.Model, error) {
	if resumes {
		o.Resume = &r.ref
	}
	choice, err := session.KeepChoice(o, c)
	if err != nil {
		return link.Model{}, err
	}
	return r.holdModel(ctx, choice)
}

// holdModel resolves a provider here, and gets the person's consent if that takes its key to the host.
func (r *Run) holdModel(ctx context.Context, choice provider.Choice) (link.Model, error) {
	o := r.client.options
	p, err := o.Operator.Provider(o.Dirs, choice.Provider)
	if err != nil {
		return link.Model{}, err
	}
	choice.Provider = p.Name
	choice.Model = cmp.Or(choice.Model, provider.ConfiguredModel(o.Operator, o.Dirs, p))
	held, err := provider.Hold(ctx, p, o.Dirs)
	if err == nil && (held.Held.Credential.Secret != "" || len(held.Held.Header) > 0) {
		err = r.consent(ctx, held)
	}
	return link.Model{Provider: held, Choice: choice, AtLaptop: provider.LoopbackAddress(p) != ""}, err
}

// KeyAction names the question whether a host may have the provider's key.
const KeyAction = "host.key"

// consent asks once for each host whether it may hold keys.
func (r *Run) consent(ctx context.Context, p config.Provider) error {
	name := r.client.host
	remembered := filepath.Join(r.client.options.Dirs.HostFolder(name), "may-hold-keys")
	if _, err := os.Stat(remembered); err == nil || r.client.SendKey {
		return nil
	}
	if !r.request.Attends {
		return fmt.Errorf("the session on %s needs your key for %s, and nobody is at a terminal to agree; "+
			"give --send-key, or run it once at a terminal", name, p.Name)
	}
	answer, err := person{r}.Ask(ctx, protocol.Question{
		Action: KeyAction,
		Prompt: fmt.Sprintf("Send your key to %s?", name),
		Detail: []string{
			fmt.Sprintf("the session on %s needs your key for %s, to go on while this machine is away", name, p.Name),
			"it is held in that session's memory and never written, but whoever controls that machine can read it",
			"a yes holds for every provider and later session on this host, until you delete " + remembered,
		},
		Choices: []protocol.Choice{protocol.No, protocol.Yes},
	})
	if err != nil {
		return err
	}
	if answer.Name != protocol.Yes.Name {
		return fmt.Errorf("the key stays here, so nothing was started on %s", name)
	}
	return fsutil.WritePrivate(remembered, "Delete this file to be asked again.\n")
}

func (rec *record) choose(model link.Model) {
	rec.Model = model.Choice.Model
	if name := model.Provider.Name; model.AtLaptop && !slices.Contains(rec.Providers, name) {
		rec.Providers = append(rec.Providers, name)
	}
}

func (r *Run) recordStart(start link.Start) error {
	root := r.client.options.Project.Root
	if r.ref.Host() == "" {
		err := errors.Join(r.ref.SetProject(root),
			fsutil.WritePrivate(r.ref.Attachment(sessionlog.HostFile), string(start.Host)+"\n"))
		if err != nil {
			return err
		}
	}
	r.mu.Lock()
	start.Flags.Publish = slices.Sorted(maps.Keys(r.listeners))
	r.mu.Unlock()
	return changeRecord(r.ref, func(rec *record) {
		*rec = record{
			Root:        root,
			Flags:       start.Flags,
			Pending:     true,
			LogSize:     logSize(r.ref.Path),
			SharesEdits: start.Flags.AllowDirty,
			Unsent:      r.unsent(),
		}
		rec.choose(start.Model)
	})
}

// forgetStart undoes the record of a run that never began. A new session then leaves nothing.
func (r *Run) forgetStart() error {
	rec, err := readRecord(r.ref)
	if err != nil {
		return err
	}
	// A host's word does not remove a log in which something has happened.
	if rec.LogSize > 0 || r.ref.Summarize().Turns > 0 {
		return r.settle(record{})
	}
	err = r.release()
	dir := filepath.Dir(r.ref.Path)
	entries, _ := os.ReadDir(dir) // then there is nothing to remove
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), r.ref.ID+".") {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// settle records that no run is under way.
func (r *Run) settle(last record) error {
	r.reportUnsent(last)
	err := changeRecord(r.ref, func(rec *record) {
		rec.Pending = false
		rec.Over = true
		rec.Unsent = nil
		rec.Flags.Task = ""
		rec.Flags.Piped = ""
	})
	if err != nil || !workspaceIsGone(r.ref) {
		return err
	}
	return r.release()
}

func (r *Run) release() error {
	h, err := r.home()
	if err != nil {
		return nil //nolint:nilerr // it has pinned nothing in this run, and the next one tries again
	}
	return h.Release()
}

func workspaceIsGone(ref sessionlog.Ref) (gone bool) {
	_, _ = sessionlog.ScanFile(ref.Path, func(e sessionlog.Event) { // what is damaged has been reported
		switch e.Body.(type) {
		case sessionlog.WorkspaceOpen:
			gone = false
		case sessionlog.WorkspaceClose:
			gone = true
		}
	})
	return gone
}
