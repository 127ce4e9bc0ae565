// Package fileop reads, searches and edits files. It runs inside the sandbox,
// in the project's root, so a link that the agent made can reach nothing more
// than a command could.
package fileop

import (
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"chock/internal/base/text"
)

// MaxResult bounds the text of one result, in bytes.
const MaxResult = 32 << 10

// pageRoom is the part of a result that content may fill, leaving room for notes.
const pageRoom = MaxResult - 1024

// MaxEdit bounds the size of a file that Edit changes.
const MaxEdit = 64 << 20

// Request holds exactly one operation.
type Request struct {
	Read  *Read
	List  *List
	Glob  *Glob
	Grep  *Grep
	Write *Write
	Edit  *Edit
	Fetch *Fetch
}

// Fetch reads a whole file, of at most Limit bytes.
type Fetch struct {
	Path  string
	Limit int64
}

// Result is the outcome of an operation, with its text ready for the model.
type Result struct {
	Text   string
	Failed bool
	// Version identifies the file's content, if the agent now knows all of it.
	Version string
	// Data is the file that a Fetch asked for.
	Data []byte
}

// Serve performs one request. It is gob because JSON would damage bytes that are not UTF-8.
func Serve(in io.Reader, out io.Writer) error {
	var req Request
	if err := gob.NewDecoder(in).Decode(&req); err != nil {
		return err
	}
	return gob.NewEncoder(out).Encode(req.Do())
}

// Do performs the request in the current directory.
func (r Request) Do() Result {
	var result Result
	err := errors.New("the request names no operation")
	switch {
	case r.Read != nil:
		result, err = r.Read.do()
	case r.List != nil:
		result, err = r.List.do()
	case r.Glob != nil:
		result, err = r.Glob.do()
	case r.Grep != nil:
		result, err = r.Grep.do()
	case r.Write != nil:
		result, err = r.Write.do()
	case r.Fetch != nil:
		result.Data, err = text.ReadFile(r.Fetch.Path, r.Fetch.Limit)
	case r.Edit != nil:
		result, err = r.Edit.do()
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", pathErr.Path, pathErr.Err)
	}
	if err != nil {
		return Result{Text: err.Error(), Failed: true}
	}
	return result
}

func versionOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// fileVersion hashes an open file. For one too large to edit, size and time stand in.
func fileVersion(f *os.File, info fs.FileInfo) (string, error) {
	if info.Size() > MaxEdit {
		return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano()), nil
	}
	h := sha256.New()
	_, err := io.Copy(h, io.NewSectionReader(f, 0, info.Size()))
	return hex.EncodeToString(h.Sum(nil)), err
}
