package runenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/runenv/service"
	"chock/internal/sandbox"
	"chock/internal/sandbox/image"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// ResolveServices decides which of the project's services may start, and fetches their images. It follows Resolve.
func (g *Grants) ResolveServices(
	ctx context.Context, images Images, project *workspace.Project, settings config.Project,
) (err error) {
	gate := images.Gate
	granted := func(action string) { g.given[action] = gate.Decide(approval.Question{Action: action}).Decision }
	r := service.Resolver{
		Project: project,
		Written: settings.Services,
		Bound:   workspace.Paths(g.Binds),
		Trusted: gate.Policy.Trusted,
		MayShow: func(rel string) bool { return g.MayShow(gate, rel) },
		Ask: func(q approval.Question) (bool, error) {
			q.Logged = true
			err := gate.Permit(ctx, q)
			if approval.IsRefusal(err) {
				g.Refusals = append(g.Refusals, "the services go on without it, but "+err.Error())
				return false, nil
			}
			granted(q.Action)
			return err == nil, err
		},
		GetImage: func(reference, purpose string) (*image.Image, error) {
			img, err := images.Get(ctx, reference, purpose)
			if err == nil {
				ref, _ := image.ParseRef(reference, images.Root) // Get has accepted it
				granted(ImageAction(ref))
			}
			return img, err
		},
	}
	for _, s := range settings.Secrets {
		r.Withheld = append(r.Withheld, s.Name)
	}
	for _, w := range g.Withheld {
		r.Withheld = append(r.Withheld, w.Name)
	}
	if g.Services, err = r.Resolve(); err != nil {
		return err
	}
	g.Refusals = append(g.Refusals, g.Services.Notes...)
	if len(g.Services.Secrets) > 0 {
		g.findSecrets()
	}
	return context.Cause(ctx)
}

// ReuseServices is ResolveServices for a look at an earlier run. The images that it pinned have had their yes.
func (g *Grants) ReuseServices(
	ctx context.Context, images Images, project *workspace.Project, settings config.Project,
) error {
	for reference := range images.Pins {
		if ref, err := image.ParseRef(reference, images.Root); err == nil {
			images.Gate.Grant(ImageAction(ref))
		}
	}
	return g.ResolveServices(ctx, images, project, settings)
}

// ServiceImages pins the services' images in the log of a subagent, which was handed them.
func (g *Grants) ServiceImages() (events []sessionlog.Body) {
	for _, s := range g.Services.Services {
		if s.Image != nil {
			events = append(events,
				sessionlog.ImageUse{Reference: s.Image.Reference, Digest: s.Image.Digest, For: "the service " + s.Name})
		}
	}
	return events
}

// inheritServices gives a subagent those of its parent's services that its own rules allow. Each starts afresh.
func (g *Grants) inheritServices(gate *approval.Gate, root string, parents *Grants) {
	keepsPrivate := true
	for action, then := range parents.given {
		isPrivate := strings.HasPrefix(action, policy.Env) || strings.HasPrefix(action, policy.Bind)
		isService := strings.HasPrefix(action, policy.Service) || strings.HasPrefix(action, policy.Image)
		now := gate.Decide(approval.Question{Action: action}).Decision
		if (isPrivate || isService) && !now.Stricter(then) {
			g.given[action] = now
		} else if isPrivate {
			keepsPrivate = false
		}
	}
	g.Services = parents.Services.Only(func(s service.Service) bool {
		if s.Image != nil {
			ref, _ := image.ParseRef(s.Image.Reference, root) // the parent has accepted it
			if g.given[ImageAction(ref)] == "" {
				return false
			}
		}
		return g.given[service.Action(s.Name)] != "" && (keepsPrivate || !s.Private)
	})
}

// requireTrustForServices notes the services that are commands. Like a hook, one runs either way, and gets nothing of
// the person's until it is trusted.
func (r *Rules) requireTrustForServices() {
	for _, s := range r.Settings.Services {
		if text.Blank(s.Image) {
			r.requireTrust(s.TrustKey(), s.TrustKey())
			r.items[len(r.items)-1].optional = !r.wantsPrivate()
		}
	}
}

// requestedByServices lists the actions by which the services ask for something of the person's.
// It reads files, so it is for a rule that may cover one.
func (r *Rules) requestedByServices(rule policy.Rule) (actions []string) {
	if !slices.ContainsFunc([]policy.Pattern{policy.Env + "*", policy.Bind + "*", policy.Image + "*"},
		rule.Action.Overlaps) {
		return nil
	}
	actions, references := service.Requested(r.project, r.Settings.Services)
	for _, reference := range references {
		if ref, err := image.ParseRef(reference, r.project.Root); err == nil {
			actions = append(actions, ImageAction(ref))
		}
	}
	return actions
}

// planServices gives the sandbox the names and the logs of its services.
func (e *Env) planServices() {
	if len(e.Grants.Services.Services) == 0 {
		return
	}
	e.services = service.NewGroup(e.Grants.Services, filepath.Join(e.Layers.Own, "services"))
	e.Spec.Mounts = append(append(e.Spec.Mounts, e.hostsWith(e.services.Hosts())), e.services.Mounts()...)
	for name, address := range e.services.Addresses() {
		e.Vars = e.Host.AddName(e.Vars, name, address)
	}
}

// hostsWith covers the sandbox's /etc/hosts with one that has more lines. They come first, so that they win.
func (e *Env) hostsWith(lines string) sandbox.Mount {
	m := sandbox.Mount{Kind: sandbox.Cover, Target: "/etc/hosts"}
	known := []byte("127.0.0.1 localhost\n::1 localhost\n")
	if img := e.Grants.System.Image; img != nil {
		m.Target, _ = img.Resolve(m.Target) // every image has the file
	} else if target, err := filepath.EvalSymlinks(m.Target); err == nil {
		m.Target = target
		known, _ = os.ReadFile(target) // every user may read it
	}
	for _, other := range e.Spec.Mounts {
		if other.Target == m.Target && other.Content != nil {
			known = other.Content
		}
	}
	// The first name of 127.0.0.1 is what a reverse look-up gives.
	m.Content = slices.Concat([]byte("127.0.0.1 localhost\n"+lines), known)
	return m
}

// StartServices starts the services in the background. Ready waits until the workspace is checked out.
// A command may need the dev shell, so where there may be one, the start is left to AwaitServices.
func (e *Env) StartServices(ready func(context.Context) error) {
	isCommand := func(s service.Service) bool { return s.Image == nil }
	if e.services != nil && (e.Nix == nil || !slices.ContainsFunc(e.Grants.Services.Services, isCommand)) {
		e.services.Start(e.serviceHost(e.Vars, ready))
	}
}

// ServicesPending reports whether AwaitServices has anything to wait for.
func (e *Env) ServicesPending() bool { return e.services != nil && !e.services.Settled() }

// AwaitServices starts the services if need be, and waits until each is healthy or has failed.
// The workspace is checked out by now, and vars are the variables that commands get.
func (e *Env) AwaitServices(ctx context.Context, vars []string) error {
	if e.services == nil {
		return nil
	}
	e.services.Start(e.serviceHost(vars, func(context.Context) error { return nil }))
	return e.services.Wait(ctx)
}

// ServiceProblems returns what has gone wrong with the services since it was last called.
func (e *Env) ServiceProblems() []service.Problem {
	if e.services == nil {
		return nil
	}
	return e.services.TakeProblems()
}

// ServiceNotes is ServiceProblems as lines for a command's output, which start with a program's name.
func (e *Env) ServiceNotes(program string) (lines []string) {
	for _, problem := range e.ServiceProblems() {
		lines = append(lines, fmt.Sprintf("%s: %s", program, problem))
	}
	return lines
}

func (e *Env) serviceHost(vars []string, ready func(context.Context) error) service.Host {
	root := e.Workspace.Project.Root
	return service.Host{
		Box:   e.Sandbox,
		Ready: ready,
		Run: func(ctx context.Context, cmd sandbox.Command, trusted bool) (sandbox.Status, error) {
			own := cmd.Env
			cmd.Dir = root
			cmd.Env = sandbox.WithEnv(vars, "PWD="+root)
			if !trusted {
				cmd.View = &sandbox.View{}
				e.WithholdGrants(&cmd)
				cmd.View.Offline = false // the sandbox's network is what it serves
			}
			cmd.Env = sandbox.WithEnv(cmd.Env, own...)
			return e.RunThrowaway(ctx, cmd)
		},
		Lock:      e.Workspace.LockFile(),
		Forwarded: e.Spec.Ports,
		// No file shows whether an image has a JIT, so only a rule holds it to the write-and-execute rule.
		WriteExecuteRule: e.Grants.JIT.Written && !e.Grants.JIT.Lifted,
		Secrets:          e.Grants.Secrets,
	}
}
