package keeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/agent"
	"chock/internal/base/fsutil"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/session"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// options turns what the laptop sent into a run's options. The caller calls cleanUp, whatever the error.
func (r *run) options(ctx context.Context, start link.Start) (o session.Options, cleanUp func(), err error) {
	own := filepath.Join(r.dirs.State, "visits", r.id)
	cleanUp = func() {
		r.mu.Lock()
		r.postAnswersLocked()
		r.mu.Unlock()
		_ = os.RemoveAll(own) // the session's next run removes what is left
		for name := range start.Variables {
			_ = os.Unsetenv(name)
		}
	}
	o = r.flagOptions(start.Flags)
	if o.Project, err = workspace.FindProject(r.copy.mirror.Root); err != nil {
		return o, cleanUp, err
	}
	o.Project.SurveyAhead()
	if o.Operator, err = tighten(start.Operator, r.dirs); err != nil {
		return o, cleanUp, fmt.Errorf("on %s, %w", r.host, err)
	}
	if err := errors.Join(r.locate(&o, start.Resume), r.unpack(&o, own, start)); err != nil {
		return o, cleanUp, err
	}
	if daily := agent.DailyBudgetOf(r.dirs, o.Operator.Bundles); daily != nil {
		if err := daily.CountAtLeast(ctx, start.SpentToday); err != nil {
			return o, cleanUp, err
		}
	}
	for name, value := range start.Variables {
		if err := os.Setenv(name, value); err != nil {
			return o, cleanUp, err
		}
	}
	if r.offersOnly {
		return o, cleanUp, nil
	}
	operator := o.Operator
	o.FindModel = func(chosen protocol.Model) (session.Model, error) { return r.findModel(ctx, operator, chosen) }
	o.Screen.Activity("asking the provider about its model")
	o.Model, err = r.choose(ctx, operator, start.Model)
	return o, cleanUp, err
}

func (r *run) flagOptions(f link.Flags) session.Options {
	o := session.Options{
		Dirs:       r.dirs,
		Subdir:     f.Subdir,
		Task:       f.Task,
		Typed:      f.Typed,
		Piped:      f.Piped,
		Delivery:   f.Delivery,
		Check:      f.Check,
		Rules:      f.Rules,
		Secrets:    f.Secrets,
		Variables:  f.Variables,
		DevShell:   f.DevShell,
		AllowDirty: f.AllowDirty,
		NoNotices:  f.NoNotices,
		MaxTurns:   f.MaxTurns,
		Publish:    f.Publish,
		Screen:     r.screen(),
		Approver:   r,
		Inbox:      r.inbox,
		Home:       r,
		Away:       r,
	}
	if f.Converses {
		o.Interactive = r.screen()
		o.CommandOutput = func(output []byte) { r.tell(protocol.CommandOutput(output)) }
	} else {
		o.Progress = func(line string) { r.post(link.Update{Progress: &line}) }
	}
	return o
}

// tighten adds this machine's own settings to the laptop's, each only as a limit.
func tighten(laptops config.Operator, dirs config.Dirs) (config.Operator, error) {
	own, err := config.LoadOperator(dirs)
	if err != nil {
		return laptops, err
	}
	o := laptops
	o.Notify = own.Notify
	o.Visiting.Private = runenv.PrivatePaths(dirs, own)
	o.Visiting.Ceilings = []policy.Ceiling{{Name: "the host's config.zon", Rules: own.Policy.Rules}}
	o.Bundles = slices.Concat(own.Bundles, laptops.Bundles)
	for _, file := range own.Claude {
		o.Claude = append(o.Claude, config.ClaudeSettings{Path: file.Path, Own: true, Ask: file.Ask, Deny: file.Deny})
	}
	return o, nil
}

// locate names the session's log.
func (r *run) locate(o *session.Options, resume bool) error {
	folder := filepath.Join(r.dirs.Sessions(), config.ProjectKey(o.Project.Root))
	ref := sessionlog.RefAt(filepath.Join(folder, r.id+sessionlog.Ext))
	if !resume {
		o.New = ref
		return nil
	}
	if _, err := os.Stat(ref.Path); err != nil {
		return fmt.Errorf("%s has no session %s for this checkout, so start a new one: %w", r.host, r.id, err)
	}
	o.Resume = &ref
	return nil
}

// unpack writes the person's own files to a folder, which takes the place of this user's for the run.
func (r *run) unpack(o *session.Options, dir string, start link.Start) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, content := range start.Own {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q cannot name one of your own files", name)
		}
		if err := fsutil.WritePrivate(filepath.Join(dir, name), string(content)); err != nil {
			return err
		}
	}
	o.Dirs.Config = filepath.Join(dir, link.OwnConfig)
	o.Dirs.Claude = filepath.Join(dir, link.OwnClaude)
	o.Dirs.Codex = filepath.Join(dir, link.OwnCodex)
	o.Dirs.Agents = filepath.Join(dir, link.OwnAgents)
	for i, path := range start.Flags.Instructions {
		o.Instructions = append(o.Instructions, filepath.Join(dir, link.InstructionsName(i, path)))
	}
	if start.Flags.Import != "" {
		o.Import = filepath.Join(dir, link.OwnImport)
	}
	var err error
	if start.Flags.Schema != "" {
		o.Schema, err = session.LoadSchema(filepath.Join(dir, link.OwnSchema))
	}
	return errors.Join(err, os.MkdirAll(o.Dirs.Config, 0o700), r.unpackAnswers(*o, dir, start))
}

func (r *run) unpackAnswers(o session.Options, dir string, start link.Start) error {
	repo, err := o.Project.Repository(o.Dirs)
	if err != nil {
		return err
	}
	files := o.Dirs.AnswerFiles(repo)
	var renames []string
	for kind, path := range files {
		renames = append(renames, path, start.Paths[kind])
		if content := start.Answers[kind]; len(content) > 0 {
			err = errors.Join(err, fsutil.WritePrivate(path, string(content)))
		}
	}
	for _, folder := range []string{link.OwnConfig, link.OwnClaude, link.OwnCodex, link.OwnAgents} {
		renames = append(renames, filepath.Join(dir, folder), start.Paths[folder])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answerFiles = files
	r.answers = start.Answers
	r.laptopPaths = strings.NewReplacer(renames...)
	return err
}

// postAnswersLocked sends the laptop any answers that the run has saved, since it is the laptop that keeps them.
func (r *run) postAnswersLocked() {
	changed := link.Answers{}
	for kind, path := range r.answerFiles {
		if content, err := os.ReadFile(path); err == nil && !slices.Equal(content, r.answers[kind]) {
			changed[kind] = content
		}
	}
	if len(changed) > 0 {
		r.postLocked(link.Update{Answers: changed})
	}
}

func (r *run) findModel(ctx context.Context, operator config.Operator, chosen protocol.Model) (session.Model, error) {
	r.mu.Lock()
	model, found := r.models[chosen.Provider]
	r.mu.Unlock()
	if !found {
		return nil, errors.New("the model can be changed only from the machine that started the session")
	}
	model.Choice = provider.Choice{
		Provider:  chosen.Provider,
		Model:     chosen.Name,
		Reasoning: config.Effort(chosen.Reasoning),
	}
	return r.choose(ctx, operator, model)
}

// choose finds a model at the laptop's provider, and at no other.
func (r *run) choose(ctx context.Context, operator config.Operator, model link.Model) (session.Model, error) {
	p := model.Provider
	if p.Held == nil {
		return nil, errors.New("the laptop named no provider")
	}
	if model.AtLaptop {
		p.Held.Dial = func(ctx context.Context) (net.Conn, error) { return r.dialLaptop(ctx, p.Name) }
	}
	operator.Providers = []config.Provider{p}
	operator.Defaults = config.Defaults{Provider: p.Name}
	chosen, err := provider.Choose(ctx, operator, r.dirs, model.Choice, r.screen().Warn)
	if err != nil {
		return nil, err
	}
	return chosen, nil
}

// dialLaptop reaches a provider on the laptop's loopback. While no laptop is connected, the request waits.
func (r *run) dialLaptop(ctx context.Context, name string) (conn net.Conn, _ error) {
	err := r.withLaptop(ctx, func(dialing context.Context, l *link.Link) error {
		s, err := link.ReachProvider.Begin(context.WithoutCancel(ctx), l, name)
		if err != nil {
			return err
		}
		keep := context.AfterFunc(dialing, s.Close)
		if err := s.Receive(&link.None{}); err != nil || !keep() {
			s.Close()
			return errors.Join(err, context.Cause(dialing))
		}
		var far net.Conn
		conn, far = net.Pipe()
		go s.Splice(far)
		return nil
	})
	return conn, err
}
