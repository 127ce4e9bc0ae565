package lesson

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
)

// Query is what a loop is about to work on. Any part may be empty.
type Query struct {
	Repository              Repository
	Fingerprint, FirstError string
	// Spec has the most telling words first.
	Spec string
}

const (
	// MostRecalled is how many lessons a loop is given.
	MostRecalled = 3
	// A term leads only to its newest lessons, so the work does not grow with the store. A rare term still finds an old one.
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
	errorTerms, specTerms := terms(q.FirstError, 30), terms(q.Spec, 120)
	var found []Lesson
	err = s.use(false, func(tx *sql.Tx) (err error) {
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
		if len(best) < MostRecalled && scores[l.ID] > 0 && !slices.ContainsFunc(best, func(have Lesson) bool { return have.Text() == l.Text() }) {
			best = append(best, l)
		}
	}
	return best, err
}

// score is above 2 for the same failure, above 1 for a similar one, and 0 for no match.
func (l Lesson) score(q Query, errorTerms, specTerms []string) float64 {
	own := terms(l.FirstError, 30)
	alike := 2 * float64(len(shared(own, errorTerms))) / float64(max(len(own)+len(errorTerms), 1))
	inSpec, ofError := shared(l.terms(), specTerms), shared(own, specTerms)
	switch {
	case q.Fingerprint != "" && l.Fingerprint == q.Fingerprint && l.Repository.Is(q.Repository):
		return 3
	case alike >= 0.4:
		return 1 + alike
	case len(inSpec) >= 3, len(ofError) >= 2, len(ofError) == 1 && len(own) <= 3, slices.ContainsFunc(ofError, isIdentifier):
		return 1 - 1/float64(1+len(inSpec)+len(ofError))
	}
	return 0
}

func candidates(tx *sql.Tx, q Query, errorTerms, specTerms []string) (found []Lesson, _ error) {
	newest, err := tx.Prepare(fmt.Sprint("SELECT lesson FROM terms WHERE term = $1 AND place = $2 ORDER BY created_ms DESC LIMIT ", newestPerTerm))
	if err != nil {
		return nil, err
	}
	defer newest.Close() //nolint:errcheck // it only read
	votes := map[string]float64{}
	for weight, group := range map[float64][]string{1e6: {fingerprintTerm(q.Fingerprint)}, 10: errorTerms, 1: specTerms} {
		for _, term := range group {
			for _, place := range append(q.Repository.keys(), everywhere) {
				ids, err := column(newest.Query(term, place))
				if err != nil {
					return nil, err
				}
				for _, id := range ids {
					votes[id] += weight / float64(len(ids)) // a rare term says more
				}
			}
		}
	}
	ids := slices.SortedFunc(maps.Keys(votes), func(a, b string) int {
		return cmp.Or(cmp.Compare(float32(votes[b]), float32(votes[a])), cmp.Compare(a, b))
	})
	for _, id := range ids[:min(len(ids), mostCandidates)] {
		one, err := scan(tx.Query("SELECT "+columns+" FROM lessons WHERE id = $1", id))
		if found = append(found, one...); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func column(rows *sql.Rows, err error) (values []string, _ error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close() //nolint:errcheck // Err reports it
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
