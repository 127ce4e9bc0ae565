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
	"chock/internal/sandbox/nix"
	"chock/internal/sessionlog"
)

// checkDevShell loads a shell that was named, so that a wrong name costs no request.
func (s *Session) checkDevShell(ctx context.Context) error {
	if s.Model == nil || s.env.Nix == nil || s.env.Nix.Shell == "" {
		return nil
	}
	s.Screen.Activity("loading the dev shell")
	err := s.ready(ctx)
	if err == nil {
		err = s.trees.flush()
	}
	if err == nil && !s.env.Nix.Stale() {
		err = nix.Failure("the project has no flake.nix in git")
	} else if err == nil {
		err = s.tools.LoadShell(ctx)
	}
	if _, failed := errors.AsType[nix.Failure](err); !failed {
		<-s.checkout.done // the workspace may be about to be removed
		return err
	}
	words := strings.Join(append([]string{fmt.Sprintf("the dev shell %s cannot be loaded: %v", s.env.Nix.Shell, err)}, s.env.Proxy.TakeRefusals()...), "\n")
	if s.Resume != nil { // the agent may have broken the flake, and may mend it
		s.Screen.Warn(words)
		return nil
	}
	return exit.Misuse{Err: errors.New(words)}
}

func (s *Session) announceNix() {
	hasFlake := text.Versions(s.Project.Root, "flake.nix") != ""
	switch named := s.settings.Nix.DevShell; {
	case s.env.Nix == nil && named != "":
		s.Screen.Warn(fmt.Sprintf("%s names the dev shell %s, but nix is not on PATH, so commands get your own tools", config.ProjectFile, named))
	case s.env.Nix == nil && s.grants.NixBuild:
		s.Screen.Warn("nix.build is allowed, but nix is not on PATH, so the agent has no provide_tool")
	case s.env.Nix != nil && hasFlake && (!s.settings.Nix.NoDevShell || s.DevShell != ""):
		s.Screen.Info("commands run in the flake's dev shell: " + cmp.Or(s.env.Nix.Shell, "default"))
	}
	for _, path := range s.record.Provided {
		if s.env.Nix == nil || !s.env.Nix.Has(path) {
			s.notices = append(s.notices, prompt.Notice("collected_"+filepath.Base(path), path+" has left the Nix store, so its programs are no longer on PATH."))
		}
	}
}

func (s *Session) provide(ctx context.Context, name config.NixName) ([]string, error) {
	s.Screen.Info(fmt.Sprintf("realising nixpkgs#%s outside the sandbox; this may take up to %v", name, s.env.Nix.Timeout))
	paths, err := s.env.Nix.Provide(ctx, name, filepath.Join(s.ws.Dir, "nix-roots"))
	if err != nil {
		return nil, err
	}
	return paths, s.log.Append(sessionlog.ToolProvided{Program: string(name), Paths: paths})
}
