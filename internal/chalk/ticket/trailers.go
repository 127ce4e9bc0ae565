package ticket

import (
	"cmp"
	"slices"
	"strings"

	"chock/internal/base/git"
)

const (
	// parkedMark begins the body of a commit of parked work. Its subject is the checkpoint's title, because the commit
	// goes to the remote as it is once a person has taken the work over.
	parkedMark = "Parked unfinished: "
	// parkSubject is for parked work that has no title. Earlier releases gave it to all parked work.
	parkSubject   = "park unfinished work"
	fixesFindings = "fix the review's findings"
)

// workMessage is the message of a commit of the agent's files, with a trailer for each session that wrote them.
func (s *State) workMessage(subject, body string) string {
	return strings.TrimSpace(git.WithSessions(commitMessage(subject, body), s.authors()...))
}

// authors returns the attempts since the tip was made, oldest first. A retry goes on from the files of the attempt
// before it, and a run may restore what was parked on the same tip.
func (s *State) authors() (ids []string) {
	for _, one := range slices.Backward(s.Sessions) {
		if one.Kind != Loop && one.Kind != Fix || one.Lost {
			continue
		}
		parkedEarlier := func(d Detention) bool { return d.From != s.Tip && d.Lesson.Created.After(one.Started()) }
		if len(ids) > 0 && (one.Commit != "" || slices.ContainsFunc(s.Detentions, parkedEarlier)) {
			break
		}
		ids = append(ids, one.ID)
	}
	slices.Reverse(ids)
	return ids
}

// attempted says what the last attempt was to do.
func (s *State) attempted() string {
	for _, one := range slices.Backward(s.Sessions) {
		switch one.Kind {
		case Loop:
			return cmp.Or(one.Checkpoint, parkSubject)
		case Fix:
			return fixesFindings
		}
	}
	return parkSubject
}

// draftMessage is the message of a commit of the spec that the last drafting session wrote.
func (s *State) draftMessage(subject string) string {
	message := commitMessage(subject, "")
	for _, one := range slices.Backward(s.Sessions) {
		if one.Kind == Drafting {
			return strings.TrimSpace(git.WithSessions(message, one.ID))
		}
	}
	return message
}

// isDraft reports whether a message is that of a drafted spec, which counts as the person's once they run it.
// The subject serves only if the run files no longer know the session.
func (s *State) isDraft(message string) bool {
	ids := git.Sessions(message)
	if len(ids) != 1 {
		return false
	}
	if i := slices.IndexFunc(s.Sessions, func(one Session) bool { return one.ID == ids[0] }); i >= 0 {
		return s.Sessions[i].Kind == Drafting
	}
	subject, _, _ := strings.Cut(message, "\n")
	return strings.HasSuffix(strings.ToLower(subject), draftsSpec)
}
