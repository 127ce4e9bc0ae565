package checkout

import "slices"

// checkFiles holds each file that is taken out to the package's rule.
func (p *plan) checkFiles() error {
	var doubtful []file
	for _, f := range p.Out {
		doubtful = append(doubtful, file{f.Path, entry{f.Mode, f.ID}})
	}
	versions := []struct {
		of    func(path string) entry
		local bool
	}{
		{func(path string) entry { return p.byPath[path].before }, false},
		{func(path string) entry { return p.broughtIn[path].after }, true},
		{func(path string) entry { return p.byPath[path].after }, true},
	}
	for _, version := range versions {
		claims := make([]claim, len(doubtful))
		for i, f := range doubtful {
			claims[i] = claim{f, version.of(f.Path)}
		}
		proven, err := p.writer().prove(p.settings, claims)
		if err != nil {
			return err
		}
		doubtful = slices.DeleteFunc(doubtful, func(f file) bool { return proven[f.Path] })
		for _, one := range claims {
			if proven[one.Path] && version.local {
				p.replaced.files = append(p.replaced.files, file{one.Path, one.stored})
			}
		}
	}
	return p.checkFiltered(doubtful)
}

// checkFiltered lets a file yield if git takes it for a stored version although its bytes differ, as when a filter
// strips a notebook's output. The backup then holds the bytes themselves.
func (p *plan) checkFiltered(doubtful []file) error {
	var candidates []file
	for _, f := range doubtful {
		if f.regular() && (p.byPath[f.Path].before.regular() || p.broughtIn[f.Path].after.regular()) {
			candidates = append(candidates, f)
		} else {
			p.lost = append(p.lost, f.Path)
		}
	}
	ids, err := hashFiles(p.Repo, candidates)
	if err != nil {
		return err
	}
	for i, f := range candidates {
		matches := func(stored entry) bool { return stored.ID == ids[i] && p.settings.sameMode(f.entry, stored) }
		if matches(p.byPath[f.Path].before) || matches(p.broughtIn[f.Path].after) {
			p.replaced.files = append(p.replaced.files, f)
			p.replaced.unstored = append(p.replaced.unstored, f)
		} else {
			p.lost = append(p.lost, f.Path)
		}
	}
	return nil
}
