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

	"chock/internal/base/text"
	"chock/internal/sessionlog"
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
	// Torn is set if a crash cut the last line short.
	Torn bool `json:"torn,omitempty"`

	// Head is the last whole event.
	Head sessionlog.Event `json:"-"`
}

type seal struct {
	name  string
	event int64
	sig   *sshsig.Signature
}

func (s seal) covers(e sessionlog.Event) bool {
	return sshsig.Verify(bytes.NewReader(message(e)), s.sig, s.sig.PublicKey, s.sig.HashAlgorithm, Namespace) == nil
}

// Verify checks a log's chain and every seal beside it. The key at keyPath is trusted, and so are the signers' keys.
func Verify(logPath, keyPath string, signers ...Signer) Report {
	r := Report{Path: logPath}
	if err := r.check(keyPath, signers); err != nil {
		r.Status = Broken
		r.Detail = err.Error()
		if broken, ok := errors.AsType[*sessionlog.BrokenError](err); ok {
			r.BrokenAt = &broken.Event
		}
	}
	return r
}

func (r *Report) check(keyPath string, signers []Signer) error {
	seals, err := readSeals(r.Path)
	if err != nil {
		return err
	}
	var mismatch error
	unchecked := seals
	var sealed []int64
	for _, s := range seals {
		sealed = append(sealed, s.event)
	}
	chain, err := sessionlog.Skim(r.Path, sealed, func(e sessionlog.Event) {
		for ; len(unchecked) > 0 && unchecked[0].event == e.ID; unchecked = unchecked[1:] {
			s := unchecked[0]
			if mismatch == nil && !s.covers(e) {
				mismatch = &sessionlog.BrokenError{Event: e.ID, Why: "does not match the seal " + s.name +
					": it was altered, or the log was rewritten up to there"}
			}
		}
	})
	// Where the chain breaks at the last line, only its seal can say which side changed.
	if broken, ok := errors.AsType[*sessionlog.BrokenError](err); ok && chain.Stray.Line != nil && len(unchecked) > 0 &&
		unchecked[0].event == chain.Stray.ID && !unchecked[0].covers(chain.Stray) {
		broken.Event = chain.Stray.ID
	}
	if err := cmp.Or(err, mismatch); err != nil {
		return err
	}
	r.Head = chain.Head
	r.Events = chain.Head.ID + 1
	r.Torn = len(chain.Torn) > 0
	if len(unchecked) > 0 {
		return &sessionlog.BrokenError{
			Event: r.Events,
			Why:   fmt.Sprintf("is missing: the log was cut short, for a seal covers event %d", unchecked[0].event),
		}
	}
	own, err := loadKey(keyPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	owners := map[string]string{}
	for _, s := range signers {
		owners[string(s.Key.Marshal())] = "the key of " + s.Principals + ","
	}
	if own != nil {
		owners[string(own.PublicKey().Marshal())] = "your key"
	}
	r.judge(seals, owners)
	return nil
}

// judge describes the outcome for an intact log whose seals all match.
func (r *Report) judge(seals []seal, owners map[string]string) {
	r.Status = Unsealed
	r.Detail = "intact, but not sealed"
	for _, s := range seals {
		key := ssh.FingerprintSHA256(s.sig.PublicKey)
		whole := s.event == r.Head.ID && !r.Torn
		switch owner, trusted := owners[string(s.sig.PublicKey.Marshal())]; {
		case trusted && whole:
			r.Status = Sealed
			r.Key = key
			r.Detail = "intact, and sealed by " + owner + " " + key
			return
		case whole:
			r.Status = UnknownKey
			r.Key = key
			r.Detail = "intact, but sealed by the unknown key " + key
		default:
			r.Status = Extended
			r.Key = key
			r.Detail = fmt.Sprintf("intact, but it goes on past its seal at event %d", s.event)
		}
	}
	if r.Torn {
		r.Detail += "; its last line is torn, as a crash leaves it, and the next run records the repair"
	}
}

// Files lists the seals beside a log.
func Files(logPath string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Dir(logPath)) // then the log cannot be read either
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, filepath.Base(stem(logPath))+".") &&
			strings.HasSuffix(name, ".sig") {
			paths = append(paths, filepath.Join(filepath.Dir(logPath), name))
		}
	}
	return paths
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
