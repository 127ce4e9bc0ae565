package secret

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// Print recognises a secret without holding it, so that a later command can check work though it was granted nothing.
type Print struct {
	Name   string `json:"name"`
	Length int    `json:"length"`
	// Hint is a few bits of the secret's start. They spare a search from hashing at every byte.
	Hint uint16 `json:"hint"`
	Sum  string `json:"sha256"`
}

// Prints holds the fingerprints of every secret that a project was ever granted.
type Prints []Print

const hints = 1 << 12

func hint(start []byte) uint16 {
	var mixed uint32
	for _, c := range start[:shortest] {
		mixed = mixed*31 + uint32(c)
	}
	return uint16(mixed * 2654435761 >> 20)
}

func sum(value []byte) string { return fmt.Sprintf("%x", sha256.Sum256(value)) }

// With returns the prints, and those of the set's secrets that they lack.
func (p Prints) With(s *Set) Prints {
	if s == nil {
		return p
	}
	for _, form := range s.forms {
		value := []byte(form.Value)
		if one := (Print{form.Name, len(value), hint(value), sum(value)}); !slices.Contains(p, one) {
			p = append(slices.Clip(p), one)
		}
	}
	return p
}

// ReadPrints reads a file of prints. One that does not exist holds none.
func ReadPrints(path string) (p Prints, _ error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	if err == nil && slices.ContainsFunc(p,
		func(one Print) bool { return one.Hint >= hints || one.Length < shortest || one.Length > 4*MaxFile }) {
		err = errors.New("an entry is out of range")
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w; remove it", path, err)
	}
	return p, nil
}

// Search returns the secrets that r holds.
func (p Prints) Search(r io.Reader) (found []Secret, _ error) {
	var hinted [hints]bool
	longest := 0
	for _, one := range p {
		hinted[one.Hint] = true
		longest = max(longest, one.Length)
	}
	buffer := make([]byte, longest+32<<10)
	for kept := 0; ; {
		n, err := io.ReadFull(r, buffer[kept:])
		data := buffer[:kept+n]
		for i := 0; i+shortest <= len(data); i++ {
			if h := hint(data[i:]); hinted[h] {
				found = p.matchAt(data[i:], h, found)
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		kept = copy(buffer, data[len(data)-longest:])
	}
}

func (p Prints) matchAt(data []byte, h uint16, found []Secret) []Secret {
	for _, one := range p {
		if one.Hint != h || one.Length > len(data) || sum(data[:one.Length]) != one.Sum {
			continue
		}
		if hit := (Secret{one.Name, string(data[:one.Length])}); !slices.Contains(found, hit) {
			found = append(found, hit)
		}
	}
	return found
}
