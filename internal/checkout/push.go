package checkout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/secret"
)

// Push asks for one ref of a remote to be moved. Whatever is pushed counts as published.
type Push struct {
	// Remote is a remote's name or address, and Ref the full name of the ref there.
	Remote, Ref string
	// Commit is the ref's new value. With "", the ref is deleted.
	Commit string
	// Replaces allows a push that is no fast-forward, provided that the ref still is at this commit.
	Replaces string
	// Work is set if Commit is only a record, such as a ticket's state. It lists the project's commits that
	// the record carries as its parents.
	Work []string
	// Follows, if set, is the record before Commit. The caller has just pushed it, with the same Work, so the remote
	// need not be asked what it has. If the ref has moved since, the remote refuses the push. Commit must be an id.
	Follows string
	// Origin names the project's own remote, if it has one. What its branches have is published already.
	Origin string
	// Upstream names the remote that Origin is a fork of, if any. What was fetched from there is published too.
	Upstream string
	// Others are commits whose history is not the pusher's to publish.
	Others []string
	// Secrets recognises what no commit may hold.
	Secrets secret.Prints
	// PrePush runs the project's pre-push hook on a commit, in a sandbox. It returns the hook's output if the hook
	// refuses the push.
	PrePush func(ctx context.Context, commit string) (refusal string, _ error)
	// Approved lists the keys of the findings to which a person has said yes.
	Approved []string
	// Notes sends the proofs of the commits along. If only they are refused, the error is a *NotesError.
	Notes bool
}

// pushCheck looks at what a push would publish. An error means that it could not tell, which stops the push too.
type pushCheck struct {
	name string
	run  func(ps Pusher, ctx context.Context, out *Outgoing) ([]Finding, error)
}

// pushChecks run in this order before every push that sends a commit.
var pushChecks = []pushCheck{
	{ForeignCommits, Pusher.checkForeign},
	{CIFiles, Pusher.checkCI},
	{"git filters", Pusher.checkFilters},
	{"granted secrets", Pusher.checkSecrets},
	{"the pre-push hook", Pusher.checkHook},
}

// Finding is one reason not to push.
type Finding struct {
	// Check is the name of the check that found it.
	Check string
	// Reason is a whole phrase that names the commit or the file.
	Reason string
	// Commit and Path say where it is, as far as they apply.
	Commit, Path string
	// Key identifies exactly what a person may approve. If it is "", no answer lets the push through.
	Key string
}

// PushRefused is the error of a push that a check stopped. Nothing was sent.
type PushRefused struct{ Findings []Finding }

func (e *PushRefused) Error() string {
	const most = 5
	var reasons []string
	for _, f := range e.Findings[:min(len(e.Findings), most)] {
		reasons = append(reasons, f.Reason)
	}
	if more := len(e.Findings) - most; more > 0 {
		reasons = append(reasons, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(reasons, "; ")
}

// Approvable reports whether a person's yes would let the push through.
func (e *PushRefused) Approvable() bool {
	return !slices.ContainsFunc(e.Findings, func(f Finding) bool { return f.Key == "" })
}

// Push is the only code in either program that sends commits to a git remote. It returns a *PushRefused if a check
// finds something that the person has not approved. Git itself runs no hooks, as they would run outside the sandbox.
func (ps Pusher) Push(ctx context.Context, p Push) error {
	if p.Commit == "" {
		return ps.send(ctx, p, ":"+p.Ref)
	}
	out, err := ps.Outgoing(ctx, p)
	if err != nil {
		return err
	}
	if err := ps.check(ctx, out); err != nil {
		return err
	}
	if err := ps.pushLargeFiles(ctx, p); err != nil {
		return err
	}
	if p.Notes {
		return ps.sendWithNotes(ctx, out)
	}
	return ps.send(ctx, p, p.Commit+":"+p.Ref)
}

// send moves all of some refs of p's remote, or none.
func (ps Pusher) send(ctx context.Context, p Push, refspecs ...string) error {
	args := []string{"push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"}
	if p.Replaces != "" {
		args = append(args, "--force-with-lease="+p.Ref+":"+p.Replaces)
	}
	if len(refspecs) > 1 {
		args = append(args, "--atomic")
	}
	pusher := ps.c.Writable().Until(ctx)
	if remoteName.MatchString(p.Remote) {
		// A push moves the refs that a fetch would, so a setting for refs/notes/* would replace the local notes.
		pusher = pusher.WithConfig("remote." + p.Remote + ".fetch=^" + NotesRef)
	}
	_, err := pusher.Run(slices.Concat(args, []string{"--", p.Remote}, refspecs)...)
	return err
}

// CheckPush runs the checks of Push, and sends nothing.
func (ps Pusher) CheckPush(ctx context.Context, p Push) error {
	out, err := ps.Outgoing(ctx, p)
	if err != nil {
		return err
	}
	return ps.check(ctx, out)
}

func (ps Pusher) check(ctx context.Context, out *Outgoing) error {
	var open []Finding
	for _, check := range pushChecks {
		findings, err := check.open(ps.c, ctx, out)
		if err != nil {
			return err
		}
		open = append(open, findings...)
	}
	if len(open) > 0 {
		return &PushRefused{open}
	}
	return nil
}

// Predict runs one check of Push, by its name, as far as that can be done without the network.
func (ps Pusher) Predict(ctx context.Context, p Push, name string) (_ []Finding, err error) {
	out := &Outgoing{Push: p}
	if out.Commits, err = ps.Unpublished(p); err != nil {
		return nil, err
	}
	if err := ps.markForeign(out); err != nil {
		return nil, err
	}
	check := pushChecks[slices.IndexFunc(pushChecks, func(check pushCheck) bool { return check.name == name })]
	return check.open(ps.c, ctx, out)
}

// open returns the findings that no person has approved.
func (check pushCheck) open(c *Checkout, ctx context.Context, out *Outgoing) (open []Finding, _ error) {
	findings, err := check.run(c.Pusher(), ctx, out)
	if err != nil {
		return nil, fmt.Errorf("the check for %s could not be made: %w", check.name, err)
	}
	for _, f := range findings {
		f.Check = check.name
		if f.Key == "" || !slices.Contains(out.Approved, f.Key) {
			open = append(open, f)
		}
	}
	return open, nil
}

// Tips returns the last commits of the project's own history that the push carries.
func (p Push) Tips() []string {
	if len(p.Work) > 0 {
		return p.Work
	}
	return []string{p.Commit}
}

// pushLargeFiles sends Git LFS's files to the project's own remote, where every checkout looks for them.
func (ps Pusher) pushLargeFiles(ctx context.Context, p Push) error {
	settings, err := ps.c.Settings()
	if err != nil || !ps.c.LFS().UsesLFS(settings) {
		return err
	}
	args := []string{"lfs", "push", "--", cmp.Or(p.Origin, p.Remote)}
	_, err = ps.c.Writable().Until(ctx).Run(append(args, p.Tips()...)...)
	return err
}
