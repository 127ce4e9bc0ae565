package workspace

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"chock/internal/checkout"
)

// sameName reports whether a Mac's file system may take two names for one. It ignores letter case and the way in
// which an accent is written, and HFS+ also ignores some invisible characters.
func sameName(a, b string) bool { return strings.EqualFold(visible(a), visible(b)) }

func visible(name string) string {
	return norm.NFD.String(strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name))
}

// checkSpelling returns an error if the file that git keeps for a branch would be that of another branch.
// Git would move that one, and not know that it is checked out.
func (cm Commits) checkSpelling(branch string, settings checkout.Settings) error {
	if !settings.Bool("core.ignorecase", false) {
		return nil
	}
	refs, err := cm.w.Project.Refs().List()
	if err != nil || refs.Branch(branch) != "" {
		return err
	}
	for ref := range refs {
		if sameName(ref, branchPrefix+branch) {
			return fmt.Errorf("this file system takes the branch %q for your %q; have the agent use another name",
				branch, strings.TrimPrefix(ref, branchPrefix))
		}
	}
	return nil
}
