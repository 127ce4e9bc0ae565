package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"chock/internal/agent/prompt"
	"chock/internal/base/exit"
	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy/approval"
	"chock/internal/sandbox/nix"
	"chock/internal/sessionlog"
)

func (s *Env) planNix(settings config.Nix) {
	s.nix = nil
	if s.host.Nix == nil {
		return
	}
	s.nix = &nix.Session{Nix: s.host.Nix, Dir: s.ws.Project.Root, Base: s.env, Timeout: settings.BuildTimeout(),
		Shell: string(cmp.Or(s.shell, settings.DevShell)), Flake: s.ws.FlakeVersion, Provided: s.provided}
	if settings.NoDevShell && s.shell == "" {
		s.nix.Flake = func() string { return "" }
	}
	if s.provided == nil {
		s.nix.Provided = func() []string { return nil }
	}
}

// environment is that of a command which is no tool's call.
func (s *Env) environment(ctx context.Context, warn func(string)) ([]string, error) {
	box := s.NewExecutor(nil, &approval.Gate{}, nil)
	box.Warn = warn
	err := box.EnterShell(ctx)
	return box.Environment(), err
}

// checkDevShell loads a shell that was named, so that a wrong name costs no request.
func (s *Session) checkDevShell(ctx context.Context) error {
	if s.Model == nil || s.nix == nil || s.nix.Shell == "" {
		return nil
	}
	s.Screen.Activity("loading the dev shell")
	err := s.ready(ctx)
	if err == nil {
		err = s.trees.flush()
	}
	if err == nil && !s.nix.Stale() {
		err = nix.Failure("the project has no flake.nix in git")
	} else if err == nil {
		err = s.tools.LoadShell(ctx)
	}
	if _, failed := errors.AsType[nix.Failure](err); !failed {
		<-s.checkout.done // the workspace may be about to be removed
		return err
	}
	words := strings.Join(append([]string{fmt.Sprintf("the dev shell %s cannot be loaded: %v", s.nix.Shell, err)}, s.proxy.TakeRefusals()...), "\n")
	if s.Resume != nil { // the agent may have broken the flake, and may mend it
		s.Screen.Warn(words)
		return nil
	}
	return exit.Misuse{Err: errors.New(words)}
}

func (s *Session) announceNix() {
	hasFlake := text.Versions(s.Project.Root, "flake.nix") != ""
	switch named := s.settings.Nix.DevShell; {
	case s.nix == nil && named != "":
		s.Screen.Warn(fmt.Sprintf("%s names the dev shell %s, but nix is not on PATH, so commands get your own tools", config.ProjectFile, named))
	case s.nix == nil && s.provides:
		s.Screen.Warn("nix.build is allowed, but nix is not on PATH, so the agent has no provide_tool")
	case s.nix != nil && hasFlake && (!s.settings.Nix.NoDevShell || s.shell != ""):
		s.Screen.Info("commands run in the flake's dev shell: " + cmp.Or(s.nix.Shell, "default"))
	}
	for _, path := range s.record.provided {
		if s.nix == nil || !s.nix.Has(path) {
			s.notices = append(s.notices, prompt.Notice("collected_"+filepath.Base(path), path+" has left the Nix store, so its programs are no longer on PATH."))
		}
	}
}

func (s *Session) provide(ctx context.Context, name config.NixName) ([]string, error) {
	s.Screen.Info(fmt.Sprintf("realising nixpkgs#%s outside the sandbox; this may take up to %v", name, s.nix.Timeout))
	paths, err := s.nix.Provide(ctx, name, filepath.Join(s.ws.Dir, "nix-roots"))
	if err != nil {
		return nil, err
	}
	return paths, s.log.Append(sessionlog.ToolProvided{Program: string(name), Paths: paths})
}
