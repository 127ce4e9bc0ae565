package seal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"chock/internal/sessionlog"
	"chock/internal/text"
)

// Status is the outcome of checking a log.
type Status string

// The outcomes. Only Sealed proves anything.
const (
	Sealed     Status = "sealed"
	Unsealed   Status = "unsealed"
	Extended   Status = "extended"
	UnknownKey Status = "unknown_key"
	Broken     Status = "broken"
)

// Report is what Verify found.
type Report struct {
	Path   string `json:"path"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Events int64  `json:"events"`
	// Key is the fingerprint of the key that Status is about.
	Key string `json:"key,omitempty"`
	// BrokenAt is the first altered event, where one can be named.
	BrokenAt *int64 `json:"broken_at,omitempty"`
	// Torn says that a crash cut the last line short.
	Torn bool `json:"torn,omitempty"`

	// Head is the last whole event.
	Head sessionlog.Event `json:"-"`
}

type seal struct {
	name  string
	event int64
	sig   *sshsig.Signature
}

// Verify checks a log's chain and every seal beside it. The key at keyPath is
// the trusted one.
func Verify(logPath, keyPath string) Report {
	r := Report{Path: logPath}
	if err := r.check(keyPath); err != nil {
		r.Status, r.Detail = Broken, err.Error()
		if broken, ok := errors.AsType[*sessionlog.BrokenError](err); ok {
			r.BrokenAt = &broken.Event
		}
	}
	return r
}

func (r *Report) check(keyPath string) error {
	seals, err := readSeals(r.Path)
	if err != nil {
		return err
	}
	var mismatch error
	unchecked := seals
	chain, err := sessionlog.ScanFile(r.Path, func(e sessionlog.Event) {
		for ; len(unchecked) > 0 && unchecked[0].event == e.ID; unchecked = unchecked[1:] {
			s := unchecked[0]
			if mismatch == nil && sshsig.Verify(bytes.NewReader(message(e)), s.sig, s.sig.PublicKey, s.sig.HashAlgorithm, Namespace) != nil {
				mismatch = &sessionlog.BrokenError{Event: e.ID, Why: "does not match the seal " + s.name +
					": it was altered, or the log was rewritten up to there"}
			}
		}
	})
	if err := cmp.Or(err, mismatch); err != nil {
		return err
	}
	r.Head, r.Events, r.Torn = chain.Head, chain.Head.ID+1, len(chain.Torn) > 0
	if len(unchecked) > 0 {
		return &sessionlog.BrokenError{Event: r.Events,
			Why: fmt.Sprintf("is missing: the log was cut short, for a seal covers event %d", unchecked[0].event)}
	}
	own, err := loadKey(keyPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.judge(seals, func(key ssh.PublicKey) bool {
		return own != nil && bytes.Equal(key.Marshal(), own.PublicKey().Marshal())
	})
	return nil
}

// judge words the outcome for an intact log whose seals all match.
func (r *Report) judge(seals []seal, trusted func(ssh.PublicKey) bool) {
	r.Status, r.Detail = Unsealed, "intact, but not sealed"
	for _, s := range seals {
		key := ssh.FingerprintSHA256(s.sig.PublicKey)
		whole := s.event == r.Head.ID && !r.Torn
		switch {
		case trusted(s.sig.PublicKey) && whole:
			r.Status, r.Key, r.Detail = Sealed, key, "intact, and sealed by your key "+key
			return
		case whole:
			r.Status, r.Key, r.Detail = UnknownKey, key, "intact, but sealed by the unknown key "+key
		default:
			r.Status, r.Key, r.Detail = Extended, key, fmt.Sprintf("intact, but it goes on past its seal at event %d", s.event)
		}
	}
	if r.Torn {
		r.Detail += "; its last line is torn, as a crash leaves it, and the next run records the repair"
	}
}

// readSeals returns the seals named <log>.<event>.<key>.sig, by event.
func readSeals(logPath string) ([]seal, error) {
	dir := filepath.Dir(logPath)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var seals []seal
	for _, entry := range entries {
		rest, ok := strings.CutPrefix(entry.Name(), filepath.Base(stem(logPath))+".")
		number, _, _ := strings.Cut(rest, ".")
		event, err := strconv.ParseUint(number, 10, 63)
		if !ok || err != nil || !strings.HasSuffix(rest, ".sig") {
			continue
		}
		data, err := text.ReadFile(filepath.Join(dir, entry.Name()), maxFile)
		if err != nil {
			return nil, err
		}
		sig, err := sshsig.Unarmor([]byte(text.Clean(data)))
		if err != nil {
			return nil, fmt.Errorf("the seal %s is damaged: %w", entry.Name(), err)
		}
		seals = append(seals, seal{entry.Name(), int64(event), sig})
	}
	slices.SortStableFunc(seals, func(a, b seal) int { return cmp.Compare(a.event, b.event) })
	return seals, nil
}
