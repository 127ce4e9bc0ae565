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
	// Seals are those of an intact log, trusted or not.
	Seals []Mark `json:"-"`
	// Err is why a log is Broken. Short is set if that is a seal past its end.
	Err   error `json:"-"`
	Short bool  `json:"-"`
}

// Mark is a seal that matches its event. Key is a fingerprint.
type Mark struct {
	Event int64
	Key   string
}

// Keyring holds the trusted keys. It describes each one's owner, by the key's fingerprint.
type Keyring map[string]string

// NewKeyring trusts the signers' keys.
func NewKeyring(signers []Signer) Keyring {
	keys := Keyring{}
	for _, s := range signers {
		keys[ssh.FingerprintSHA256(s.Key)] = "the key of " + s.Principals + ","
	}
	return keys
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
	keys := NewKeyring(signers)
	own, err := loadKey(keyPath)
	if own != nil {
		keys[ssh.FingerprintSHA256(own.PublicKey())] = "your key"
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	paths, listErr := files(logPath)
	r := keys.Inspect(logPath, paths, nil, func(sessionlog.Event) {})
	if err = cmp.Or(listErr, err); err != nil && r.Status != Broken {
		r.fail(err)
	}
	return r
}

// Inspect checks a log's chain and the given seals. In the same pass it gives visit the events with those names,
// as [sessionlog.Skim] does.
func (k Keyring) Inspect(logPath string, sealPaths []string, names sessionlog.Names,
	visit func(sessionlog.Event),
) Report {
	r := Report{Path: logPath}
	seals, sealErr := readSeals(sealPaths)
	logErr := r.check(seals, names, visit) // it runs beside a damaged seal too, so that visit learns whose log this is
	if err := cmp.Or(sealErr, logErr); err != nil {
		r.fail(err)
		return r
	}
	for _, s := range seals {
		r.Seals = append(r.Seals, Mark{s.event, ssh.FingerprintSHA256(s.sig.PublicKey)})
	}
	r.judge(k)
	return r
}

func (r *Report) fail(err error) {
	r.Status = Broken
	r.Key = ""
	r.Detail = err.Error()
	r.Err = err
	if broken, ok := errors.AsType[*sessionlog.BrokenError](err); ok {
		r.BrokenAt = &broken.Event
	}
}

func (r *Report) check(seals []seal, names sessionlog.Names, visit func(sessionlog.Event)) error {
	var mismatch error
	unchecked := seals
	var sealed []int64
	for _, s := range seals {
		sealed = append(sealed, s.event)
	}
	chain, err := sessionlog.Skim(r.Path, sessionlog.Wanted{IDs: sealed, Names: names}, func(e sessionlog.Event) {
		visit(e)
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
		r.Short = true
		return &sessionlog.BrokenError{
			Event: r.Events,
			Why:   fmt.Sprintf("is missing: the log was cut short, for a seal covers event %d", unchecked[0].event),
		}
	}
	return nil
}

// judge describes the outcome for an intact log whose seals all match.
func (r *Report) judge(keys Keyring) {
	r.Status = Unsealed
	r.Detail = "intact, but not sealed"
	for _, s := range r.Seals {
		key := s.Key
		whole := s.Event == r.Head.ID && !r.Torn
		switch owner, trusted := keys[key]; {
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
			r.Detail = fmt.Sprintf("intact, but it goes on past its seal at event %d", s.Event)
		}
	}
	if r.Torn {
		r.Detail += "; its last line is torn, as a crash leaves it, and the next run records the repair"
	}
}

// Files lists the seals beside a log.
func Files(logPath string) []string {
	paths, _ := files(logPath) // then the log cannot be read either
	return paths
}

func files(logPath string) (paths []string, _ error) {
	dir := filepath.Dir(logPath)
	own := filepath.Base(stem(logPath))
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if log, _, isSeal := splitName(entry.Name()); isSeal && log == own {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// LogOf returns the path of the log that a file is a seal of, by its name. For any other file it returns "".
func LogOf(path string) string {
	if log, _, isSeal := splitName(filepath.Base(path)); isSeal {
		return filepath.Join(filepath.Dir(path), log+sessionlog.Ext)
	}
	return ""
}

// splitName reads a name of the form <log>.<event>.<key>.sig. One that was made by hand may have no key.
func splitName(name string) (log string, event int64, isSeal bool) {
	rest, isSeal := strings.CutSuffix(name, ".sig")
	parts := strings.Split(rest, ".")
	for _, at := range []int{len(parts) - 2, len(parts) - 1} {
		if isSeal && at > 0 {
			if number, err := strconv.ParseUint(parts[at], 10, 63); err == nil {
				return strings.Join(parts[:at], "."), int64(number), true
			}
		}
	}
	return "", 0, false
}

// readSeals returns the seals by event.
func readSeals(paths []string) (seals []seal, _ error) {
	for _, path := range paths {
		name := filepath.Base(path)
		_, event, _ := splitName(name)
		data, err := text.ReadFile(path, maxFile)
		if err != nil {
			return nil, err
		}
		sig, err := sshsig.Unarmor([]byte(text.Clean(data)))
		if err != nil {
			return nil, fmt.Errorf("the seal %s is damaged: %w", name, err)
		}
		seals = append(seals, seal{name, event, sig})
	}
	slices.SortStableFunc(seals, func(a, b seal) int { return cmp.Compare(a.event, b.event) })
	return seals, nil
}
