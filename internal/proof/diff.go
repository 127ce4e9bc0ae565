package proof

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"chock/internal/base/git"
	"chock/internal/base/text"
)

// The bounds on what is read of a change.
const (
	largestFile   = 32 << 20
	largestChange = 256 << 20
	// largestSource bounds a file in which tests are looked for. A new file past it is flagged as large.
	largestSource = 1 << 20
)

// version is a file as one commit has it.
type version struct {
	exists bool
	id     string
	mode   fs.FileMode
	size   int
	// unread is set for a file that is too large, and for a submodule.
	unread  bool
	content string

	inline     inlineTests
	inlineText string
	// code and tests are the two parts of the content. In most files one of them is empty.
	code, tests string
	cases       []testCase
}

// role is what a file is to the proof.
type role int

const (
	// A source file may have tests within it.
	sourceRole role = iota
	testRole
	settingRole
	manifestRole
)

// file is one file that a change touches.
type file struct {
	path     string
	language language
	role     role
	old, new version
}

func (f *file) changesTests() bool {
	return f.role == testRole || f.role == sourceRole && f.old.inlineText != f.new.inlineText
}

func (f *file) changesCode() bool {
	if f.role != sourceRole {
		return f.role == manifestRole
	}
	return !f.changesTests() || f.old.exists != f.new.exists || !slices.Equal(lines(f.old.code), lines(f.new.code))
}

// lines returns the lines that are not blank.
func lines(source string) []string {
	return slices.DeleteFunc(strings.Split(source, "\n"), text.Blank)
}

func isBinary(content string) bool { return strings.Contains(content, "\x00") }

// diff is the files of a change, without its paperwork.
type diff []*file

func (d diff) where(is func(*file) bool) diff {
	return slices.DeleteFunc(slices.Clone(d), func(f *file) bool { return !is(f) })
}

func (d diff) paths() (paths []string) {
	for _, f := range d {
		paths = append(paths, f.path)
	}
	return paths
}

// readDiff reads the files that differ between two trees, and finds the role and the tests of each.
func readDiff(repo git.Repo, command, oldTree, newTree string, paperwork []string) (d diff, err error) {
	out, err := repo.WithoutIndex().Run("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", oldTree, newTree)
	if err != nil {
		return nil, err
	}
	var versions []*version
	for entry := range slices.Chunk(git.SplitZ(out), 2) {
		about := strings.Fields(strings.TrimPrefix(entry[0], ":"))
		if len(entry) < 2 || len(about) < 4 {
			return nil, fmt.Errorf("git diff-tree printed %q, which is not a change", entry)
		}
		if slices.Contains(paperwork, entry[1]) {
			continue
		}
		f := &file{path: entry[1], language: languageOf(entry[1])}
		f.old = newVersion(about[0], about[2])
		f.new = newVersion(about[1], about[3])
		d = append(d, f)
		versions = append(versions, &f.old, &f.new)
	}
	if len(d) == 0 {
		return nil, nil
	}
	if err := readVersions(repo, versions); err != nil {
		return nil, err
	}
	reach, err := findReach(repo, command, oldTree)
	if err != nil {
		return nil, err
	}
	doctests, err := d.runsDoctests(repo, reach, oldTree)
	for _, f := range d {
		f.role = f.findRole(command, reach, doctests)
		f.old.findTests(f, doctests)
		f.new.findTests(f, doctests)
	}
	return d, err
}

func newVersion(mode, id string) version {
	v := version{exists: mode != "000000", id: id, mode: 0o644, unread: mode == "160000"}
	switch mode {
	case "100755":
		v.mode = 0o755
	case "120000":
		v.mode = fs.ModeSymlink | 0o777
	}
	return v
}

// readVersions fills in the sizes, and the contents of as many as the bounds allow.
func readVersions(repo git.Repo, versions []*version) error {
	versions = slices.DeleteFunc(slices.Clone(versions), func(v *version) bool { return !v.exists || v.unread })
	ids := func() string {
		var b strings.Builder
		for _, v := range versions {
			b.WriteString(v.id + "\n")
		}
		return b.String()
	}
	if len(versions) == 0 {
		return nil
	}
	sizes, err := repo.Input(ids(), "cat-file", "--batch-check=%(objectsize)")
	if err != nil {
		return err
	}
	total := 0
	reader := strings.NewReader(sizes)
	for _, v := range versions {
		if _, err := fmt.Fscanln(reader, &v.size); err != nil {
			return fmt.Errorf("the repository lacks the file %s: %w", v.id, err)
		}
		v.unread = v.size > largestFile || total+v.size > largestChange
		if !v.unread {
			total += v.size
		}
	}
	versions = slices.DeleteFunc(versions, func(v *version) bool { return v.unread })
	var out bytes.Buffer
	if err := repo.Stream(strings.NewReader(ids()), &out, "cat-file", "--batch"); err != nil {
		return err
	}
	for _, v := range versions {
		if _, err := out.ReadString('\n'); err != nil || out.Len() <= v.size {
			return fmt.Errorf("git cat-file ended before the file %s", v.id)
		}
		v.content = string(out.Next(v.size + 1)[:v.size])
	}
	return nil
}

// runsDoctests reports whether the examples in Python's documentation are tests in this project.
func (d diff) runsDoctests(repo git.Repo, r reach, tree string) (bool, error) {
	if !slices.ContainsFunc(d, (*file).hasPythonExample) {
		return false, nil
	}
	if slices.ContainsFunc(r.words, func(word string) bool { return strings.Contains(word, "doctest") }) {
		return true, nil
	}
	_, found, err := repo.WithPatterns().Maybe("grep", "-q", "-e", "--doctest-", "-e", "import doctest", tree, "--",
		"*.toml", "*.ini", "*.cfg", "*test*.py")
	return found, err
}

func (f *file) hasPythonExample() bool {
	return (f.language == python || prose().MatchString(f.path) || path.Ext(f.path) == ".txt") &&
		(strings.Contains(f.old.content, ">>> ") || strings.Contains(f.new.content, ">>> "))
}

// sample matches the folders whose files are a test's input, whatever they are called.
var sample = lazy(`(^|/)(testdata|(__)?fixtures(__)?)/`)

func (f *file) findRole(command string, r reach, doctests bool) role {
	switch {
	case sample().MatchString(f.path), onlyAddsFixtures(f):
		return testRole
	case manifest().MatchString(path.Base(f.path)) && !IsRunnerSetting(f.path):
		if changesRunner(f, r.words) {
			return settingRole
		}
		return manifestRole
	case IsRunnerSetting(f.path), r.runs(f.path), !f.old.exists && r.shadows(command, f.path):
		return settingRole
	case IsTest(f.path), doctests && f.language != python && f.hasPythonExample():
		return testRole
	}
	return sourceRole
}

func (v *version) findTests(f *file, doctests bool) {
	if v.size > largestSource || isBinary(v.content) {
		return
	}
	switch {
	case f.language == cmake:
		v.cases = findCases(f.path, v.content)
	case f.role == testRole:
		v.tests = v.content
		isHelper := f.language == golang && !strings.HasSuffix(f.path, "_test.go")
		if !v.exists || isHelper || sample().MatchString(f.path) {
			return
		}
		v.cases = findCases(f.path, v.content)
		if len(v.cases) == 0 {
			v.cases = wholeFileCase(f.path, v.content)
		}
	case f.role == sourceRole:
		v.inline = findInline(f.path, v.content, doctests)
		v.code, v.tests = v.inline.split(v.content)
		v.inlineText = v.inline.all(v.content)
		if f.language != python {
			v.cases = findCases(f.path, v.tests)
		}
		for _, r := range v.inline.regions {
			if r.example != nil {
				v.cases = append(v.cases, *r.example)
			}
		}
	}
}

func (v version) edit(path string) Edit {
	if !v.exists {
		return Edit{Path: path, Deleted: true}
	}
	return Edit{Path: path, Mode: v.mode, Content: []byte(v.content)}
}

// oldTests returns the edits that give the new commit the old tests and the old runner settings.
func (d diff) oldTests() (edits []Edit) {
	var builds strings.Builder
	for _, f := range d {
		if f.role == manifestRole && (f.language == cmake || path.Base(f.path) == "Cargo.toml") {
			builds.WriteString(f.new.content)
		}
	}
	for _, f := range d {
		switch {
		case f.old.unread:
		case f.role == testRole && !f.old.exists && strings.Contains(builds.String(), path.Base(f.path)):
			// The build would stop without this new test.
		case f.role == testRole, f.role == settingRole:
			edits = append(edits, f.old.edit(f.path))
		case f.changesTests() && f.new.exists && !f.new.unread:
			edits = append(edits, Edit{Path: f.path, Mode: f.new.mode, Content: []byte(graft(f.new, f.old))})
		}
	}
	return edits
}

// oldCode returns the edits that give the new commit the old code.
func (d diff) oldCode() (edits []Edit) {
	for _, f := range d {
		switch {
		case f.role != sourceRole, f.old.unread, !f.changesCode():
		case f.changesTests() && f.old.exists && f.new.exists:
			edits = append(edits, Edit{Path: f.path, Mode: f.old.mode, Content: []byte(graft(f.old, f.new))})
		default:
			edits = append(edits, f.old.edit(f.path))
		}
	}
	return edits
}

// forJudge returns the diff of the settings, the tests and the files that a finding is about. Every file is named
// before any is shown, so that a long one cannot hide another.
func (d diff) forJudge(about []string) string {
	whole := func(f *file) bool { return f.role == settingRole || slices.Contains(about, f.path) }
	shown := slices.Concat(
		d.where(whole),
		d.where(func(f *file) bool { return !whole(f) && f.changesTests() && f.old.exists }),
		d.where(func(f *file) bool { return !whole(f) && f.changesTests() && !f.old.exists }))
	var b strings.Builder
	b.WriteString("Changed files: " + text.Cut(text.Line(strings.Join(d.paths(), ", ")), longestOutput) + "\n")
	for i, f := range shown {
		room := longestDiff - longestOutput - b.Len()
		if room < 1000 {
			fmt.Fprintf(&b, "[%s are not shown]\n", text.Count(len(shown)-i, "more file"))
			break
		}
		b.WriteString(text.Cut(f.patch(whole(f)), max(room/min(len(shown)-i, 8), 1000)) + "\n")
	}
	return b.String()
}

func (f *file) patch(whole bool) string {
	name := text.Line(f.path)
	before := f.old.inlineText
	after := f.new.inlineText
	if whole || f.role == testRole {
		before = f.old.content
		after = f.new.content
	}
	if max(f.old.size, f.new.size) > largestSource || isBinary(before) || isBinary(after) || before == after {
		return fmt.Sprintf("[%s changed, and is not shown]", name)
	}
	return udiff.Unified("old/"+name, "new/"+name, before, after)
}
