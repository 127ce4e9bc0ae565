// Package objectstore lends a workspace the git objects that the project's branches and tags reach, and no others.
//
// A project's own folder of objects also holds stashes, files that were once staged, and every version of a file that
// the agent may not read. So each project has a Store of packs without those, which later sessions only extend. A
// workspace gets a Loan, made of hard links to these packs, which outlasts any change to the store or the project.
package objectstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"chock/internal/base/git"
)

// Source is a project's repository, and what must be withheld of it.
type Source struct {
	// CommonDir is its git folder, and Format the name of its hash.
	CommonDir, Format string
	// Partial is set if the repository may lack objects.
	Partial bool
	// Denied reports the paths of which no version may be read. It is nil if there are none.
	Denied func(path string) bool
	// DeniedBy changes whenever Denied would answer otherwise.
	DeniedBy string
}

// key changes when what was packed from the source can no longer be used.
func (s Source) key() string {
	shallow, _ := os.ReadFile(filepath.Join(s.CommonDir, "shallow")) // most repositories have none
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", s.Format, s.DeniedBy, shallow)))
}

// packer makes packs of a source's objects, in a bare repository that has none of the source's settings.
type packer struct {
	Source
	dir string
	// repo reads the source's objects, and own only those in dir.
	repo, own git.Repo
}

func newPacker(ctx context.Context, source Source, dir string) (*packer, error) {
	p := &packer{Source: source, dir: dir, own: git.Private(dir, dir).Until(ctx)}
	p.repo = p.own.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES="+git.Quote(filepath.Join(source.CommonDir, "objects")),
		"GIT_SHALLOW_FILE="+filepath.Join(source.CommonDir, "shallow"))
	config := "[core]\n\trepositoryformatversion = 0\n"
	if source.Format != "sha1" {
		config = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = " + source.Format + "\n"
	}
	return p, errors.Join(os.MkdirAll(p.packs(), 0o755), os.MkdirAll(filepath.Join(dir, "refs"), 0o755),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o644),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o644))
}

func (p *packer) packs() string { return filepath.Join(p.dir, "objects", "pack") }

// layer is one pack, with what its tips reach and those of the layers below it do not.
type layer struct {
	// Pack is its files' name without the extension. It is "" if the tips added nothing.
	Pack string   `json:"pack,omitempty"`
	Tips []string `json:"tips"`
	// Withheld are the blobs of denied files that the tips reach, and Large the Git LFS files that the pack points to.
	Withheld []string `json:"withheld,omitempty"`
	Large    []string `json:"large,omitempty"`
}

func tipsOf(layers []layer) (tips []string) {
	for _, l := range layers {
		tips = append(tips, l.Tips...)
	}
	return tips
}

func withheldBy(layers ...layer) map[string]bool {
	withheld := map[string]bool{}
	for _, l := range layers {
		for _, id := range l.Withheld {
			withheld[id] = true
		}
	}
	return withheld
}

// revisions is the input with which git lists what tips reach and others do not.
func revisions(tips, others []string) string {
	return git.Revisions(strings.Join(tips, "\n"), others...)
}

func (p *packer) list(tips, others []string) ([]string, error) {
	out, err := p.repo.Input(revisions(tips, others),
		"rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
	return strings.Fields(out), err
}

// newLayer packs what tips add to some layers.
func (p *packer) newLayer(tips []string, below []layer) (l layer, err error) {
	l.Tips = tips
	ids, err := p.list(tips, tipsOf(below))
	if err != nil {
		return l, err
	}
	if l.Withheld, err = p.denied(tips, tipsOf(below)); err != nil {
		return l, err
	}
	withheld := withheldBy(append(slices.Clip(below), l)...)
	return l, p.pack(&l, slices.DeleteFunc(ids, func(id string) bool { return withheld[id] }))
}

func (p *packer) pack(l *layer, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	// Deltas that the project has are reused, and no new ones are sought,
	// which is what makes this quicker than a clone.
	name, err := p.repo.WithConfig("pack.writeReverseIndex=false").Input(strings.Join(ids, "\n")+"\n",
		"pack-objects", "--quiet", "--window=0", "--compression=1", "--delta-base-offset",
		filepath.Join(p.packs(), "pack"))
	if err != nil {
		return err
	}
	l.Pack = "pack-" + name
	l.Large, err = p.largeFiles(ids)
	return err
}

// denied lists the blobs that some commits put at a denied path.
func (p *packer) denied(tips, others []string) ([]string, error) {
	if p.Denied == nil {
		return nil, nil
	}
	changes, err := Changes(p.repo, revisions(tips, others))
	if err != nil && p.Partial { // it may lack old trees, and then it lacks their files too
		changes, err = p.namedObjects(tips, others)
	}
	var ids []string
	for _, change := range changes {
		if change.IsBlob() && !slices.Contains(emptyBlobs, change.ID) && p.Denied(change.Path) {
			ids = append(ids, change.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// namedObjects lists each blob that is there, with the first path at which git meets it.
func (p *packer) namedObjects(tips, others []string) (blobs []Change, _ error) {
	out, err := p.repo.Input(revisions(tips, others),
		"rev-list", "--objects", "--filter=object:type=blob", "--ignore-missing", "--missing=allow-any", "--stdin")
	for line := range strings.Lines(out) {
		if id, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " "); named {
			blobs = append(blobs, Change{Path: path, Mode: "100644", ID: id})
		}
	}
	return blobs, err
}

// emptyBlobs are the ids of the empty file in both formats. It tells nothing, and many files are empty.
var emptyBlobs = []string{
	"e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
	"473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
}

var pointer = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`)

func (s Source) largeStore() string { return filepath.Join(s.CommonDir, "lfs", "objects") }

// largeFiles lists the Git LFS files that some of the objects point to.
func (p *packer) largeFiles(ids []string) (large []string, _ error) {
	const smallest, largest = 120, 1024
	if _, err := os.Stat(p.largeStore()); err != nil {
		return nil, nil
	}
	sizes, err := p.repo.Input(strings.Join(ids, "\n")+"\n", "cat-file", "--batch-check")
	if err != nil {
		return nil, err
	}
	var candidates strings.Builder
	for line := range strings.Lines(sizes) {
		fields := strings.Fields(line)
		if size, _ := strconv.Atoi(fields[len(fields)-1]); fields[1] == "blob" && size >= smallest && size < largest {
			candidates.WriteString(fields[0] + "\n")
		}
	}
	contents, err := p.repo.Input(candidates.String(), "cat-file", "--batch")
	for _, match := range pointer.FindAllStringSubmatch(contents, -1) {
		large = append(large, match[1])
	}
	return large, err
}
