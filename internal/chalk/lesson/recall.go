package lesson

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Query is what a loop is about to work on. Any part may be empty.
type Query struct {
	Repository              Repository
	Fingerprint, FirstError string
	// Spec holds the spec's text, with the most distinctive words first.
	Spec string
}

const (
	// MostRecalled is how many lessons a loop is given.
	MostRecalled = 3
	// A term leads only to its newest lessons, so the work does not grow with the store.
	// A rare term still finds an old one.
	newestPerTerm  = 16
	mostCandidates = 60
	everywhere     = ""
)

// entry is a row of the index.
type entry struct{ term, place string }

func fingerprintTerm(fingerprint string) string { return "#" + fingerprint }

func (l Lesson) entries() (entries []entry) {
	if l.State != Resolved {
		return nil
	}
	places := l.Repository.keys()
	for _, place := range places {
		if l.Fingerprint != "" {
			entries = append(entries, entry{fingerprintTerm(l.Fingerprint), place})
		}
	}
	if l.Scope == General {
		places = []string{everywhere}
	}
	for _, term := range l.terms() {
		for _, place := range places {
			entries = append(entries, entry{term, place})
		}
	}
	return entries
}

func (l Lesson) terms() []string { return terms(l.FirstError+" "+l.Text(), 60) }

// Recall returns resolved lessons: for the same failure in this repository, then for
// similar errors wherever their scope allows, then those that share words with the spec.
func (s *Store) Recall(q Query) (best []Lesson, err error) {
	errorTerms := terms(q.FirstError, 30)
	specTerms := terms(q.Spec, 120)
	var found []Lesson
	err = s.use(false, func(tx transaction) (err error) {
		found, err = candidates(tx, q, errorTerms, specTerms)
		return err
	})
	scores := map[string]float64{}
	for _, l := range found {
		scores[l.ID] = l.score(q, errorTerms, specTerms)
	}
	slices.SortFunc(found, func(a, b Lesson) int {
		return cmp.Or(cmp.Compare(scores[b.ID], scores[a.ID]), b.Created.Compare(a.Created), cmp.Compare(a.ID, b.ID))
	})
	for _, l := range found {
		l, known := l.seenFrom(q.Repository)
		if known && len(best) < MostRecalled && scores[l.ID] > 0 && !slices.ContainsFunc(best,
			func(have Lesson) bool { return have.Text() == l.Text() }) {
			best = append(best, l)
		}
	}
	return best, err
}

// score is above 2 for the same failure, above 1 for a similar one, and 0 for no match.
func (l Lesson) score(q Query, errorTerms, specTerms []string) float64 {
	own := terms(l.FirstError, 30)
	alike := 2 * float64(len(shared(own, errorTerms))) / float64(max(len(own)+len(errorTerms), 1))
	inSpec := shared(l.terms(), specTerms)
	ofError := shared(own, specTerms)
	switch {
	case q.Fingerprint != "" && l.Fingerprint == q.Fingerprint && l.Repository.Is(q.Repository):
		return 3
	case alike >= 0.4:
		return 1 + alike
	case len(inSpec) >= 3, len(ofError) >= 2, len(ofError) == 1 && len(own) <= 3,
		slices.ContainsFunc(ofError, isIdentifier):
		return 1 - 1/float64(1+len(inSpec)+len(ofError))
	}
	return 0
}

func candidates(tx transaction, q Query, errorTerms, specTerms []string) ([]Lesson, error) {
	votes, err := tally(tx, q, errorTerms, specTerms)
	if err != nil || len(votes) == 0 {
		return nil, err
	}
	ids := slices.SortedFunc(maps.Keys(votes), func(a, b string) int {
		return cmp.Or(cmp.Compare(float32(votes[b]), float32(votes[a])), cmp.Compare(a, b))
	})
	var args parameters
	ids = ids[:min(len(ids), mostCandidates)]
	for i, id := range ids {
		ids[i] = args.add(id)
	}
	return scan(tx.query("SELECT "+columns+" FROM lessons WHERE id IN ("+strings.Join(ids, ", ")+")", args...))
}

// tally has each term vote for the newest lessons that have it.
func tally(tx transaction, q Query, errorTerms, specTerms []string) (map[string]float64, error) {
	var args parameters
	var places, asked []string
	for _, place := range append(q.Repository.keys(), everywhere) {
		places = append(places, "("+args.add(place)+")")
	}
	for weight, group := range map[int][]string{1e6: {fingerprintTerm(q.Fingerprint)}, 10: errorTerms, 1: specTerms} {
		for _, term := range group {
			asked = append(asked, fmt.Sprintf("(%s, %d)", args.add(term), weight))
		}
	}
	rows, err := tx.query(fmt.Sprintf(`SELECT asked.column2, (SELECT string_agg(lesson, ' ') FROM
			(SELECT lesson FROM terms WHERE term = asked.column1 AND place = places.column1 ORDER BY created_ms DESC LIMIT %d) AS newest)
		FROM (VALUES %s) AS asked, (VALUES %s) AS places`, newestPerTerm, strings.Join(asked, ", "),
		strings.Join(places, ", ")), args...)
	if err != nil {
		return nil, err
	}
	votes := map[string]float64{}
	return votes, each(rows, func() error {
		var weight float64
		var newest sql.NullString
		err := rows.Scan(&weight, &newest)
		ids := strings.Fields(newest.String)
		for _, id := range ids {
			votes[id] += weight / float64(len(ids)) // a rare term says more
		}
		return err
	})
}
