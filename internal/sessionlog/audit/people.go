package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"chock/internal/sessionlog/seal"
)

// roster knows whose each enrolled key is. A person is named by the first principal of their key.
type roster struct {
	// principals holds each key's, by its fingerprint.
	principals map[string][]string
	// people holds those who are enrolled under each principal, in lower case.
	people map[string][]string
}

func newRoster(signers []seal.Signer) roster {
	r := roster{principals: map[string][]string{}, people: map[string][]string{}}
	for _, s := range signers {
		key := ssh.FingerprintSHA256(s.Key)
		for principal := range strings.SplitSeq(s.Principals, ",") {
			principal = strings.ToLower(strings.TrimSpace(principal))
			if principal != "" && !slices.Contains(r.principals[key], principal) {
				r.principals[key] = append(r.principals[key], principal)
				r.people[principal] = append(r.people[principal], r.owner(key))
			}
		}
	}
	return r
}

// owner names the person whose key it is, or returns "".
func (r roster) owner(key string) string {
	if principals := r.principals[key]; len(principals) > 0 {
		return principals[0]
	}
	return ""
}

// mayClaim reports whether a key's owner may go by a name: it is theirs, or it is no enrolled person's.
func (r roster) mayClaim(key, name string) bool {
	name = strings.ToLower(name)
	holders := r.people[name]
	if len(holders) == 0 || slices.Contains(holders, r.owner(key)) {
		return true
	}
	matched := false
	for _, principal := range r.principals[key] {
		pattern, negated := strings.CutPrefix(principal, "!")
		hit, _ := path.Match(pattern, name) // a principal that is no pattern matches nothing more
		if hit && negated {
			return false
		}
		matched = matched || hit
	}
	return matched
}

// usurped returns the name in a claim that is another enrolled person's than the key's owner's, or "".
func (r roster) usurped(key string, c Claim) string {
	for _, name := range []string{c.Email, c.Login, c.Login + "@" + c.Machine} {
		if !r.mayClaim(key, name) {
			return name
		}
	}
	return ""
}

// attribute settles whose log it is. Seals are those that match it.
func (r roster) attribute(l *Log, seals []seal.Mark) {
	l.Person = Unknown
	var last Claim
	if len(l.Claims) > 0 {
		last = l.Claims[len(l.Claims)-1]
		l.Person = strings.ToLower(cmp.Or(last.Email, last.Login+"@"+last.Machine))
	}
	if l.Status != seal.Sealed {
		return
	}
	// Anyone who can read a log can add a seal, so the one that agrees with the log's claim is preferred.
	l.Key = cmp.Or(r.voucher(last, seals, l.events-1), l.Key)
	l.Signer = strings.Join(r.principals[l.Key], ",")
	if len(l.Claims) == 0 {
		return
	}
	l.Person = r.owner(l.Key)
	l.PersonVerified = true
	for _, claim := range l.Claims {
		name := r.usurped(l.Key, claim)
		// An earlier run may be another person's, if their own seal covers it.
		if name != "" && (claim.Event == last.Event || r.voucher(claim, seals, claim.Event) == "") {
			l.find(FalseClaim, l.ID, fmt.Sprintf("event %d says that %s ran it, but the key of %s sealed it",
				claim.Event, name, l.Signer))
			return
		}
	}
}

// voucher returns an enrolled key whose owner may make the claim, and whose seal covers an event. It may be "".
func (r roster) voucher(c Claim, seals []seal.Mark, event int64) string {
	for _, s := range seals {
		if s.Event >= event && r.owner(s.Key) != "" && r.usurped(s.Key, c) == "" {
			return s.Key
		}
	}
	return ""
}
