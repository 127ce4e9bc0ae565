package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Report sums up the period by person and by repository.
func (a *Audit) Report() Report {
	r := Report{
		Verified: len(a.findings) == 0, Logs: len(a.files), Findings: a.findings,
		Sessions: []*Log{}, Tickets: []*Log{},
	}
	people := tallies{}
	repositories := tallies{}
	for _, l := range a.files {
		counts := a.index[l.ID] == l && a.inPeriod(l)
		if !counts && len(l.findings) == 0 {
			continue
		}
		person := groupKey{l.Person, !l.PersonVerified && l.Person != Unknown}
		for _, t := range []*tally{people.of(person), repositories.of(groupKey{name: l.Repository})} {
			t.addFindings(l)
			if counts {
				t.add(l)
			}
		}
	}
	for _, l := range a.logs {
		switch {
		case !a.inPeriod(l):
		case l.isTicket:
			r.Tickets = append(r.Tickets, l)
		default:
			r.Sessions = append(r.Sessions, l)
			r.Spend.Merge(l.Spend)
		}
	}
	r.People = people.groups()
	r.Repositories = repositories.groups()
	return r
}

// inPeriod is false for a file that has not one event to read.
func (a *Audit) inPeriod(l *Log) bool { return !l.End.IsZero() && !l.End.Before(a.options.Since) }

type groupKey struct {
	name       string
	unverified bool
}

// tally is a Group in the making.
type tally struct {
	Group
	signers, gaps, unknownKeys, hosts set[string]
	providers                         set[Provider]
	widened                           set[Widening]
	// delivered is keyed by a Destination's act and place alone.
	delivered map[Destination]newest
}

// newest counts deliveries, and keeps the last one.
type newest struct {
	times  int
	at     time.Time
	commit string
}

type tallies map[groupKey]*tally

func (ts tallies) of(key groupKey) *tally {
	if ts[key] == nil {
		ts[key] = &tally{Group: Group{Name: key.name, Unverified: key.unverified}, delivered: map[Destination]newest{}}
	}
	return ts[key]
}

func (t *tally) addFindings(l *Log) {
	t.Findings += len(l.findings)
	for _, f := range l.findings {
		switch f.Kind {
		case Missing, Shortened, Unreadable:
			t.gaps.add(f.ID)
		case UnknownKey:
			t.unknownKeys.add(l.Key)
		}
	}
}

func (t *tally) add(l *Log) {
	if l.isTicket {
		t.Tickets++
	} else {
		t.Sessions++
	}
	if l.Parent != "" {
		t.Subagents++
	}
	if l.Signer != "" {
		t.signers.add(l.Signer)
	}
	t.Spend.Merge(l.Spend)
	t.providers.add(l.Providers...)
	t.hosts.add(l.Hosts...)
	t.widened.add(l.Widened...)
	for _, d := range l.Deliveries {
		place := Destination{Act: d.Act, Repository: l.Repository, To: d.To}
		sum := t.delivered[place]
		sum.times++
		if !d.Time.Before(sum.at) {
			sum.at = d.Time
			sum.commit = d.Commit
		}
		t.delivered[place] = sum
	}
}

func (t *tally) group() *Group {
	t.Signers = t.signers.sorted(strings.Compare)
	t.Gaps = t.gaps.sorted(strings.Compare)
	t.UnknownKeys = t.unknownKeys.sorted(strings.Compare)
	t.Providers = t.providers.sorted(compareProviders)
	t.Hosts = t.hosts.sorted(strings.Compare)
	t.Widened = t.widened.sorted(compareWidenings)
	t.Delivered = make([]Destination, 0, len(t.delivered))
	for place, sum := range t.delivered {
		place.Times = sum.times
		place.Commit = sum.commit
		t.Delivered = append(t.Delivered, place)
	}
	slices.SortFunc(t.Delivered, func(a, b Destination) int {
		return cmp.Or(cmp.Compare(a.Act, b.Act), cmp.Compare(a.Repository, b.Repository), cmp.Compare(a.To, b.To))
	})
	group := t.Group
	return &group
}

// groups lists them by name, with a verified person before one who is only claimed.
func (ts tallies) groups() []*Group {
	groups := []*Group{}
	for _, unverified := range []bool{false, true} {
		for key, t := range ts {
			if key.unverified == unverified {
				groups = append(groups, t.group())
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

func compareProviders(a, b Provider) int {
	return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Model, b.Model))
}

func compareWidenings(a, b Widening) int {
	return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.By, b.By))
}

// set is ready to use when it is nil.
type set[T comparable] map[T]struct{}

func (s *set[T]) add(values ...T) {
	if *s == nil {
		*s = set[T]{}
	}
	for _, v := range values {
		(*s)[v] = struct{}{}
	}
}

func (s *set[T]) has(v T) bool {
	_, found := (*s)[v]
	return found
}

// sorted is never nil, so that JSON shows an empty list.
func (s *set[T]) sorted(compare func(a, b T) int) []T {
	values := slices.AppendSeq(make([]T, 0, len(*s)), maps.Keys(*s))
	slices.SortFunc(values, compare)
	return values
}
