package workspace

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"chock/internal/base/text"
)

const (
	// mostPatch is how many bytes of a diff are kept.
	mostPatch = 2 << 20
	// leastOfAFile is kept of each file, so that its name is shown however many others there are.
	leastOfAFile = 512
)

// Patch keeps as much of a diff as a person could read. If the diff is too large, its largest files are cut short,
// so that a lock file cannot push a small change out of sight.
type Patch struct {
	files []*patchFile
	// size is the number of bytes that the files keep, and share the most that one may keep, or 0 for no limit yet.
	size, share int
	// start holds the first bytes of the current line, until they tell whether it begins a file.
	start  []byte
	inLine bool
	// fromGit is set once a header of git's has been seen. A folder without git has only the "---" lines.
	fromGit bool
	// dropped counts the bytes of the files for which there was no room at all.
	dropped int64
}

type patchFile struct {
	kept    []byte
	dropped int64
}

const gitHeader = "diff --git "

func (p *Patch) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		ends := piece[len(piece)-1] == '\n'
		if p.inLine {
			p.keep(piece)
		} else {
			p.start = append(p.start, piece...)
			if !ends && len(p.start) < len(gitHeader) {
				break
			}
			p.beginLine()
		}
		p.inLine = !ends
	}
	return len(data), nil
}

func (p *Patch) beginLine() {
	isGits := bytes.HasPrefix(p.start, []byte(gitHeader))
	p.fromGit = p.fromGit || isGits
	beginsFile := isGits || !p.fromGit && bytes.HasPrefix(p.start, []byte("--- a/")) || p.files == nil
	if beginsFile && p.share == leastOfAFile && p.size >= mostPatch {
		p.dropped += int64(len(p.start))
	} else {
		if beginsFile && p.dropped == 0 {
			p.files = append(p.files, &patchFile{})
		}
		p.keep(p.start)
	}
	p.start = p.start[:0]
}

func (p *Patch) keep(piece []byte) {
	if p.dropped > 0 {
		p.dropped += int64(len(piece))
		return
	}
	file := p.files[len(p.files)-1]
	if file.dropped > 0 {
		file.dropped += int64(len(piece))
		return
	}
	file.kept = append(file.kept, piece...)
	p.size += len(piece)
	if p.share > 0 {
		p.size -= file.cutTo(p.share)
	}
	if p.size > 2*mostPatch {
		p.shrink()
	}
}

// shrink finds the largest share at which the files fit, and cuts them to it.
func (p *Patch) shrink() {
	if p.size <= mostPatch {
		return
	}
	sizes := make([]int, len(p.files))
	for i, file := range p.files {
		sizes[i] = len(file.kept)
	}
	slices.Sort(sizes)
	room := mostPatch
	for i, size := range sizes {
		p.share = max(room/(len(sizes)-i), leastOfAFile)
		if size > p.share {
			break
		}
		room -= size
	}
	for _, file := range p.files {
		p.size -= file.cutTo(p.share)
	}
}

// cutTo keeps the whole lines that fit in size, and returns how many bytes it gave up.
func (f *patchFile) cutTo(size int) int {
	if len(f.kept) <= size {
		return 0
	}
	end := bytes.LastIndexByte(f.kept[:size], '\n') + 1
	if end == 0 {
		end = size
	}
	lost := len(f.kept) - end
	f.dropped += int64(lost)
	f.kept = bytes.Clone(f.kept[:end])
	return lost
}

func (p *Patch) String() string {
	if len(p.start) > 0 {
		p.beginLine()
		p.inLine = true
	}
	p.shrink()
	var b strings.Builder
	note := func(size int64, what string) {
		if !strings.HasSuffix(b.String(), "\n") {
			b.WriteByte('\n')
		}
		fmt.Fprintf(&b, "\\ %s %s are not shown; `chock workspace diff` prints all\n", text.Size(size), what)
	}
	for _, file := range p.files {
		b.Write(file.kept)
		if file.dropped > 0 {
			note(file.dropped, "more of this file")
		}
	}
	if p.dropped > 0 {
		note(p.dropped, "of further files")
	}
	return b.String()
}
