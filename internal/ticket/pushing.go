package ticket

import "chock/internal/checkout"

// pushRequest describes a push of this ticket's work, to its branch or to a fleet's ref, with what the checks need.
func (t *Held) pushRequest(remote, ref, commit string) checkout.Push {
	p := checkout.Push{Remote: remote, Ref: ref, Commit: commit}
	return p
}
