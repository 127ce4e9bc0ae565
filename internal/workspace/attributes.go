package workspace

import (
	"os"
	"path"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/gitignore"
	"chock/internal/checkout"
)

// A file that was stored before a rule began to apply to it looks changed in each new checkout: git converts it, and
// compares the result with what is stored. The workspace's own attributes exempt such files, so that a file whose
// bytes are as they were checked out is a change neither to Chock nor to the agent's git.

// finishFiles fills in the large files of a new checkout, and exempts the files that would look changed.
func (fl filler) finishFiles(r git.Repo, s checkout.Settings) error {
	var rules []string
	if fl.w.Project.LFS().UsesLFS(s) {
		plain, err := fl.w.Project.LFS().FillLFS(r)
		if err != nil {
			return err
		}
		rules = attributeLines(plain, "-filter")
	}
	converted, err := fl.exemptOldEndings(r, rules...)
	if err != nil || len(converted) == 0 {
		return err
	}
	root, err := os.OpenRoot(fl.w.Files())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range converted { // git writes a file again only if it thinks that it has changed
		if err := root.Remove(file); err != nil {
			return err
		}
	}
	_, err = r.Input(strings.Join(converted, "\x00"), "checkout-index", "--index", "-z", "--stdin")
	return err
}

// exemptOldEndings gives text=auto, which leaves alone what is stored with CRLF,
// to each such file that a rule calls text.
// It writes the other rules too, and returns the files that their checkout may have converted.
func (fl filler) exemptOldEndings(r git.Repo, rules ...string) (converted []string, _ error) {
	var old []string
	if slices.ContainsFunc(fl.w.Project.files, func(file string) bool { return path.Base(file) == ".gitattributes" }) {
		out, err := r.WithPatterns().Run("ls-files", "-z", "--eol", "--",
			":(attr:text)", ":(attr:!text eol=lf)", ":(attr:!text eol=crlf)", ":(attr:!text crlf)",
			":(attr:!text crlf=input)")
		if err != nil {
			return nil, err
		}
		for _, line := range git.SplitZ(out) {
			about, file, _ := strings.Cut(line, "\t")
			fields := strings.Fields(about)
			stored := fields[0]
			onDisk := fields[1]
			if !slices.Contains([]string{"i/crlf", "i/mixed", "i/-text"}, stored) {
				continue
			}
			old = append(old, file)
			if stored != "i/crlf" && onDisk != "w/" {
				converted = append(converted, file)
			}
		}
	}
	rules = append(rules, attributeLines(old, "text=auto")...)
	if len(rules) == 0 {
		return nil, nil
	}
	return converted, writeFiles(fl.w.gitDir(), map[string]string{"info/attributes": strings.Join(rules, "")})
}

func attributeLines(files []string, attribute string) []string {
	lines := make([]string, len(files))
	for i, file := range files {
		lines[i] = git.Quote(gitignore.Exactly(file)) + " " + attribute + "\n"
	}
	return lines
}
