package ticket

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/chalkconf"
)

// freshBase fetches the base branch, and returns the commit that a new ticket starts from.
func (rm Remotes) freshBase(ctx context.Context, s chalkconf.Settings) (Base, error) {
	if _, _, err := rm.upstream(s); err != nil {
		return Base{}, err
	}
	branch := s.BaseBranch // one that is named may be on the remote alone
	if branch == "" {
		var err error
		if branch, err = rm.baseBranch(""); err != nil {
			return Base{}, err
		}
	}
	if err := rm.fetchBase(ctx, branch); ctx.Err() != nil {
		return Base{}, context.Cause(ctx)
	} else if err != nil {
		rm.r.Out.Warn(fmt.Sprintf("%s could not be fetched, so the work starts from this machine's copy, "+
			"which may be out of date: %s", branch, text.Flatten(err.Error(), 400)))
	}
	if _, err := rm.baseBranch(branch); err != nil {
		return Base{}, err
	}
	tips, err := rm.tips(branch)
	if err != nil {
		return Base{}, err
	}
	own := tips[0]
	theirs := tips[len(tips)-1]
	if rm.r.creator().within(own, []string{theirs}) {
		return Base{branch, theirs}, nil
	}
	if !rm.r.creator().within(theirs, []string{own}) {
		rm.r.Out.Warn(fmt.Sprintf("%s has commits here that the remote lacks, and the other way round; "+
			"the work starts from the ones here, so pull first if it needs the others", branch))
	}
	return Base{branch, own}, nil
}

// fetchBase moves only the remote-tracking branch. A base that the remote does not have is no error.
func (rm Remotes) fetchBase(ctx context.Context, branch string) error {
	remote := rm.remoteOf(branch)
	if remote == "" {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it did not finish in two minutes"))
	defer cancel()
	rm.r.Out.Activity("fetching " + branch)
	err := rm.fetchFrom(ctx, remote, fmt.Sprintf("+refs/heads/%s:refs/remotes/%s/%[1]s", branch, remote))
	if failed, ok := errors.AsType[*git.Error](err); ok && strings.Contains(failed.Stderr, "couldn't find remote ref") {
		return nil
	}
	return err
}
