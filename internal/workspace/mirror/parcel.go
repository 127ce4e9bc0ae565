package mirror

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"

	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/workspace"
)

// A state's objects travel as a multipart message, after a line with its boundary. Each part is a git pack or an LFS
// file, for the project or for one submodule. These are the parts' headers.
const (
	moduleHeader = "Module"
	formatHeader = "Format"
	lfsHeader    = "Lfs"
)

// Pack writes the objects and the large files of a state that the host lacks.
func Pack(project *workspace.Project, s State, has Holdings, to io.Writer) error {
	parts := multipart.NewWriter(to)
	if _, err := fmt.Fprintln(to, parts.Boundary()); err != nil {
		return err
	}
	if err := (sender{parts, project, Module{}}).send(s, has); err != nil {
		return err
	}
	for _, mod := range s.Modules {
		sub, err := workspace.FindProject(filepath.Join(project.Root, string(mod.Path)))
		if err == nil {
			inner := has.Modules[mod.name()]
			inner.TakesLFS = has.TakesLFS
			err = sender{parts, sub, mod}.send(mod.State, inner)
		}
		if err != nil {
			return fmt.Errorf("in the submodule %s: %w", mod.Path, err)
		}
	}
	return parts.Close()
}

// sender writes the parts of one repository.
type sender struct {
	parts   *multipart.Writer
	project *workspace.Project
	// module has no path for the project itself.
	module Module
}

func (sd sender) part(lfsID string) (io.Writer, error) {
	header := textproto.MIMEHeader{lfsHeader: {lfsID}}
	if len(sd.module.Path) > 0 {
		header.Set(moduleHeader, sd.module.name())
		header.Set(formatHeader, sd.module.Format)
	}
	return sd.parts.CreatePart(header)
}

func (sd sender) send(s State, has Holdings) error {
	pack, err := sd.part("")
	if err != nil {
		return err
	}
	if err := packObjects(sd.project, s, has, pack); err != nil {
		return err
	}
	files := cmp.Or(s.Snapshot, s.Head)
	if !has.TakesLFS || s.Config[lfsSetting] == "" || files == "" {
		return nil
	}
	ids, err := sd.project.LFSFiles(files)
	if err != nil {
		return err
	}
	held := map[string]bool{}
	for _, path := range has.LFS {
		held[filepath.Base(path)] = true
	}
	for _, id := range ids {
		if held[id] {
			continue
		}
		if err := sd.sendLFS(id); err != nil {
			return err
		}
	}
	return nil
}

func (sd sender) sendLFS(id string) error {
	file, err := os.Open(filepath.Join(sd.project.LFS().LFSStore(), checkout.LFSPath(id)))
	if err != nil {
		return err
	}
	defer file.Close()
	part, err := sd.part(id)
	if err == nil {
		_, err = io.Copy(part, file)
	}
	return err
}

// Receive stores what Pack wrote. Nothing refers to it until Set.
func (m *Mirror) Receive(from io.Reader) error {
	in := bufio.NewReader(from)
	boundary, err := in.ReadSlice('\n')
	if err != nil {
		return err
	}
	parts := multipart.NewReader(in, strings.TrimSpace(string(boundary)))
	for {
		part, err := parts.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a message that was cut short gives a wrapped one
			_, err = io.Copy(io.Discard, in)
			return err
		}
		if err == nil {
			err = m.receivePart(part)
		}
		if err != nil {
			return err
		}
	}
}

func (m *Mirror) receivePart(part *multipart.Part) (err error) {
	into := m
	if name := part.Header.Get(moduleHeader); name != "" {
		if into, err = m.store(name, part.Header.Get(formatHeader)); err != nil {
			return err
		}
	}
	id := part.Header.Get(lfsHeader)
	if id == "" {
		return into.receivePack(part)
	}
	if len(id) != 64 || !isObjectID(id) {
		return errors.New("an LFS file came without its id")
	}
	return (&checkout.Checkout{CommonDir: into.gitDir}).LFS().AddLFSObject(id, part)
}

// Shortfalls says what a session on this machine would have of a project, and one on the host lacks.
func Shortfalls(project *workspace.Project, has Holdings) (lines []string) {
	if settings, _ := project.Settings(); project.LFS().UsesLFS(settings) && !has.TakesLFS { // it is only advice
		lines = append(lines, "the host has no git-lfs, so the agent sees pointers in place of large files; "+
			"install it there")
	}
	all, _ := project.Submodules()
	for path, sub := range all {
		if settings, _ := sub.Settings(); settings.Partial() {
			lines = append(lines, "the submodule "+text.Line(path)+" is a partial clone, so it is empty on the host")
		}
	}
	return lines
}
