package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"chock/internal/base/git"
	"chock/internal/chalk/chalkconf"
	"chock/internal/checkout"
	"chock/internal/config"
	"chock/internal/session/required"
)

// remoteGit is git in the main checkout, from which a remote's relative path is meant.
func (rm Remotes) remoteGit(ctx context.Context) git.Repo { return rm.r.at(rm.r.Main).Here.Until(ctx) }

func transferring(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, 30*time.Minute, errors.New("it did not finish in 30 minutes"))
}

var errMoved = errors.New("the ref has moved")

// pushTo is the only way by which Chalk pushes. It waits for the required sinks to have the project's logs.
func (rm Remotes) pushTo(ctx context.Context, p checkout.Push) error {
	if err := rm.permitPush(p); err != nil {
		return err
	}
	ctx, cancel := transferring(ctx)
	defer cancel()
	if err := rm.complete(&p); err != nil {
		return err
	}
	sinks, err := required.OnMachine(rm.r.Dirs)
	if err != nil {
		return err
	}
	if err := sinks.Hold(ctx, config.ProjectKey(rm.r.Main), nil); err != nil {
		return err
	}
	return rm.r.AtMain().Here.Pusher().Push(ctx, p)
}

// complete adds to a push what the repository knows.
func (rm Remotes) complete(p *checkout.Push) error {
	main := rm.r.Here.AtMain()
	err := main.LoadGranted(rm.r.Dirs, nil)
	p.Secrets = main.Granted
	p.Origin, _ = rm.Remote()
	return err
}

// fleetRemote is where shared work goes.
func (rm Remotes) fleetRemote(s chalkconf.Settings) (string, error) {
	own, _ := rm.Remote()
	own = cmp.Or(s.FleetRemote, own)
	if own == "" {
		return "", notReadyf("work travels between machines through a git remote; " +
			"add one named origin, or set CHALK_FLEET_REMOTE")
	}
	return own, nil
}

// send moves a ref of the fleet's remote forward.
// No signal cuts it short, since a run that is stopping must still share its work.
func (rm Remotes) send(s chalkconf.Settings, p checkout.Push) error {
	return rm.sendBy(rm.pushTo, s, p)
}

// sendBy is send through a function that ends in pushTo.
func (rm Remotes) sendBy(
	push func(context.Context, checkout.Push) error, s chalkconf.Settings, p checkout.Push,
) (err error) {
	if p.Remote, err = rm.fleetRemote(s); err == nil {
		err = push(context.Background(), p)
	}
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "! [rejected]") {
		return errMoved
	} else if err != nil {
		return fmt.Errorf("%s could not be pushed to the fleet's remote: %w", p.Ref, err)
	}
	return nil
}

// receive fetches a ref of the fleet's remote, and returns its commit, or "" if there is none.
func (rm Remotes) receive(ctx context.Context, s chalkconf.Settings, ref string) (string, error) {
	remote, err := rm.fleetRemote(s)
	if err != nil {
		return "", err
	}
	seen := seenAs(ref)
	err = rm.fetchFrom(ctx, remote, "+"+ref+":"+seen)
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "couldn't find remote ref") {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("%s could not be fetched from the fleet's remote: %w", ref, err)
	}
	return rm.r.Here.Commit(seen)
}

func (rm Remotes) fetchFrom(ctx context.Context, remote, refspec string) error {
	ctx, cancel := transferring(ctx)
	defer cancel()
	worktreeChanges.Lock() // a fetch reads every worktree
	defer worktreeChanges.Unlock()
	return rm.r.AtMain().Here.Fetch(ctx, remote, refspec)
}

// commitOf makes a commit of some files alone. A parent of "" is none.
func (rm Remotes) commitOf(files map[string]string, message string, parents ...string) (string, error) {
	var entries strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		blob, err := rm.r.Here.Input(files[name], "hash-object", "-w", "--stdin")
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&entries, "100644 blob %s\t%s\n", blob, name)
	}
	tree, err := rm.r.Here.Input(entries.String(), "mktree")
	if err != nil {
		return "", err
	}
	return rm.r.files().commitTree(tree, message, parents...)
}

// seenAs names the local copy of a ref of the fleet's remote.
func seenAs(ref string) string { return strings.Replace(ref, "refs/chalk/", "refs/chalk/seen/", 1) }
