package laptop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"chock/internal/base/exit"
	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/provider"
	"chock/internal/runenv"
	"chock/internal/session"
	"chock/internal/session/home"
	"chock/internal/session/link"
	"chock/internal/workspace"
	"chock/internal/workspace/mirror"
)

// routes are all that a host can ask of this machine.
func (r *Run) routes() link.Routes {
	routes := link.Routes{}
	link.SendProject.Handle(routes, whileUnderWay(r, r.sendProject))
	link.Apply.Handle(routes, whileUnderWay(r, r.apply))
	link.ReachProvider.Handle(routes, whileUnderWay(r, r.reachProvider))
	return routes
}

// whileUnderWay holds a call back until the person has started or joined the run, and makes the run's end wait for it.
func whileUnderWay[Q, A any](r *Run, serve func(*link.Stream, Q) (A, error)) func(*link.Stream, Q) (A, error) {
	return func(s *link.Stream, request Q) (none A, _ error) {
		err := r.await(s.Context(), func() bool {
			mayServe := r.caughtUp && !r.closed && !r.request.Stops
			if mayServe {
				r.serving.Add(1)
			}
			return mayServe
		})
		if err != nil {
			return none, err
		}
		defer r.serving.Done()
		return serve(s, request)
	}
}

func (r *Run) openHome() (*home.Home, error) {
	rec, err := readRecord(r.ref)
	if err != nil {
		return nil, err
	}
	o, err := r.options(rec.Flags)
	if err != nil {
		return nil, err
	}
	return session.OpenHome(o, r.ref.ID, r.ref.Attachment(homeFolder), rec.Model)
}

func (r *Run) apply(s *link.Stream, request home.Request) (home.Result, error) {
	// The updates that led here come first, so that none of them lands on the question.
	if err := r.await(s.Context(), func() bool { return r.applying }); err != nil {
		return home.Result{}, err
	}
	h, err := r.home()
	if err != nil {
		return home.Result{}, err
	}
	r.update(func() { r.deciding++ })
	defer r.update(func() { r.deciding-- })
	return h.Apply(s.Context(), request, source{r})
}

// source is the host, as package home reaches it while work is on offer.
type source struct{ *Run }

// Call returns only once the events that it has had logged are in this machine's required sinks too.
func (s source) Call(ctx context.Context, call home.Call) (string, error) {
	answer, err := link.CallHost.Do(ctx, s.link, call)
	if err != nil {
		return "", err
	}
	return answer, s.hold(ctx)
}

func (s source) Pack(ctx context.Context, sub string, ids []string, w io.Writer) error {
	return s.fetch(ctx, link.FetchPack, link.Objects{Sub: sub, IDs: ids}, w)
}

func (s source) LFS(ctx context.Context, sub, oid string, w io.Writer) error {
	return s.fetch(ctx, link.FetchLFS, link.Objects{Sub: sub, IDs: []string{oid}}, w)
}

func (s source) fetch(ctx context.Context, call link.Call[link.Objects, link.None], o link.Objects, w io.Writer) error {
	_, err := call.Download(ctx, s.link, o, w)
	return err
}

// sharesEdits reports whether the uncommitted work goes along, which only the person at this machine can ask for.
func (r *Run) sharesEdits(rec record, why link.Purpose) (bool, error) {
	r.mu.Lock()
	wanted := r.syncWanted
	r.mu.Unlock()
	switch {
	case why != link.ToSync:
		return why == link.ToStart && rec.Flags.AllowDirty, nil
	case rec.SharesEdits:
		return true, nil
	case wanted:
		return true, changeRecord(r.ref, func(rec *record) { rec.SharesEdits = true })
	}
	return false, errors.New("a /sync takes your uncommitted work to the host, so type it at your own machine")
}

func (r *Run) sendProject(s *link.Stream, request link.ProjectRequest) (link.None, error) {
	rec, err := readRecord(r.ref)
	if err != nil {
		return link.None{}, err
	}
	withEdits, err := r.sharesEdits(rec, request.Why)
	if err != nil {
		return link.None{}, err
	}
	o, err := r.options(rec.Flags)
	if err != nil {
		return link.None{}, err
	}
	if request.Why == link.ToStart && rec.LogSize == 0 {
		for _, shortfall := range mirror.Shortfalls(o.Project, request.Has) {
			o.Screen.Warn(shortfall)
		}
		if !withEdits {
			go warnOfEdits(o.Project.Repo, o.Screen.Warn)
		}
	}
	state, err := r.describe(s.Context(), o, withEdits, request.Why == link.ToStart)
	if err != nil {
		return link.None{}, exit.Misused(err)
	}
	if err := s.Send(state); err != nil {
		return link.None{}, err
	}
	if err := mirror.Pack(o.Project, state, request.Has, s); err != nil {
		return link.None{}, err
	}
	return link.None{}, s.CloseWrite()
}

// describe reads the checkout as it is now, and lets package home note what the host is given.
// A start takes along the conflict that the person's git has stopped at, as a session on this machine does.
func (r *Run) describe(ctx context.Context, o session.Options, withEdits, starts bool) (state mirror.State, _ error) {
	h, err := r.home()
	if err != nil {
		return state, err
	}
	if err := o.Project.Recover(ctx); err != nil {
		return state, err
	}
	var origin workspace.Origin
	if origin.Base, origin.Branch, err = o.Project.Head(); err != nil {
		return state, err
	}
	var conflict *checkout.Conflict
	if origin.Snapshot, conflict, err = uncommitted(o, origin.Base, withEdits, starts); err != nil {
		return state, err
	}
	refs, err := o.Project.Refs().List()
	if err != nil {
		return state, err
	}
	if err := h.Sent(origin, refs); err != nil {
		return state, err
	}
	state, err = mirror.Describe(o.Project, r.ref.ID, origin.Base, origin.Branch, origin.Snapshot)
	state.Conflict = conflict
	return state, err
}

// uncommitted makes a snapshot of the work that is to travel: all edits, or a conflict's files, or nothing.
// It leaves out the files that today's settings keep from the agent.
func uncommitted(
	o session.Options, head string, withEdits, withConflict bool,
) (snapshot string, conflict *checkout.Conflict, _ error) {
	stopped, err := o.Project.Unfinished()
	withConflict = withConflict && stopped != ""
	if err != nil || !withEdits && !withConflict {
		return "", nil, err
	}
	settings, err := o.Operator.Project(o.Project.Root)
	if err != nil {
		return "", nil, err
	}
	if err := runenv.Survey(o.Dirs, o.Operator, o.Project, settings); err != nil {
		return "", nil, err
	}
	if withConflict {
		if conflict, err = o.Project.Conflict(); err != nil {
			return "", nil, err
		}
	}
	if withEdits {
		snapshot, err = o.Project.Snapshot(head)
	} else if conflict != nil {
		snapshot, err = o.Project.SnapshotConflict(head, conflict)
	}
	return snapshot, conflict, err
}

// warnOfEdits names the uncommitted work, which the host does not get and so cannot name.
func warnOfEdits(repo git.Repo, warn func(string)) {
	status, _ := repo.Run("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules") // it is only advice
	var paths []string
	for _, entry := range git.SplitZ(status) {
		sides := entry[:len("XY")]
		if strings.Contains(sides, "U") || sides == "AA" || sides == "DD" {
			return // the conflict travels with what is staged, and the session says so
		}
		paths = append(paths, entry[len("XY "):])
	}
	if len(paths) > 0 {
		warn("the agent does not see your uncommitted work in " + text.Line(text.ListSome(paths)) +
			"; --allow-dirty sends it along")
	}
}

// reachProvider joins the host to a provider on this machine's loopback, if the person chose it for the session.
func (r *Run) reachProvider(s *link.Stream, name string) (link.None, error) {
	rec, err := readRecord(r.ref)
	if err != nil {
		return link.None{}, err
	}
	o := r.client.options
	p, err := o.Operator.Provider(o.Dirs, name)
	if err != nil || !slices.Contains(rec.Providers, name) || provider.LoopbackAddress(p) == "" {
		return link.None{}, fmt.Errorf("the session has no provider %.40q on the laptop's loopback", name)
	}
	conn, err := (&net.Dialer{}).DialContext(s.Context(), "tcp", provider.LoopbackAddress(p))
	if err != nil {
		return link.None{}, err
	}
	if err := s.Send(link.None{}); err != nil {
		return link.None{}, errors.Join(err, conn.Close())
	}
	s.Splice(conn)
	return link.None{}, nil
}
