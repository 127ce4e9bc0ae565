// Package gitserver stands in for a project's remotes, to git in a sandbox.
//
// It speaks as much of git's smart HTTP protocol as names refs, and never sends or stores an object. Before a fetch is
// answered, the workspace has been lent all that the refs lead to, so git finds nothing to download. For a push, the
// session takes the commit from the workspace by its usual, checked way. So the pack that git sends is discarded.
package gitserver

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"chock/internal/base/text"
)

// Remotes does the real work. Its errors are shown to the agent.
type Remotes interface {
	// Fetch brings a remote up to date, and returns its refs by their full names.
	Fetch(ctx context.Context, remote string) (map[string]string, error)
	// Known returns a remote's refs without asking it.
	Known(remote string) map[string]string
	Push(ctx context.Context, remote, ref, commit string) error
}

// Handler serves each remote at /NAME.
type Handler struct {
	Remotes Remotes
	// ObjectFormat is sha1 or sha256.
	ObjectFormat string
}

const (
	fetchService = "git-upload-pack"
	pushService  = "git-receive-pack"
	// mostRefs bounds the refs of one push, each of which is a question.
	mostRefs = 20
	flush    = "0000"
)

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	remote, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch service := r.URL.Query().Get("service"); {
	case path == "info/refs" && service == fetchService:
		refs, err := h.Remotes.Fetch(r.Context(), remote)
		if err != nil {
			http.Error(w, "Chock: "+err.Error(), http.StatusForbidden)
			return
		}
		h.advertise(w, service, refs, "")
	case path == "info/refs" && service == pushService:
		h.advertise(w, service, h.Remotes.Known(remote), "report-status ")
	case path == pushService && r.Method == http.MethodPost:
		h.receive(w, r, remote)
	default:
		reason := "Chock: only a remote's branches and tags can be fetched here, and only whole"
		http.Error(w, reason, http.StatusForbidden)
	}
}

func packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

func (h Handler) advertise(w http.ResponseWriter, service string, refs map[string]string, capabilities string) {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		lines = append(lines, refs[name]+" "+name)
	}
	if len(lines) == 0 {
		digits := 40
		if h.ObjectFormat == "sha256" {
			digits = 64
		}
		lines = []string{strings.Repeat("0", digits) + " capabilities^{}"}
	}
	lines[0] += "\x00" + capabilities + "object-format=" + h.ObjectFormat
	w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
	fmt.Fprint(w, packet("# service="+service+"\n"), flush)
	for _, line := range lines {
		fmt.Fprint(w, packet(line+"\n"))
	}
	fmt.Fprint(w, flush)
}

// update asks for a ref to be set to a commit.
type update struct{ ref, commit string }

// readUpdates reads a push's commands, up to the pack.
func readUpdates(body io.Reader) (updates []update, _ error) {
	for range 10_000 { // a shallow clone lists its boundary first
		var digits [4]byte
		if _, err := io.ReadFull(body, digits[:]); err != nil {
			return nil, err
		}
		size, err := strconv.ParseUint(string(digits[:]), 16, 16)
		if err != nil || size < 4 {
			return updates, err
		}
		line := make([]byte, size-4)
		if _, err := io.ReadFull(body, line); err != nil {
			return nil, err
		}
		command, _, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), "\x00")
		if fields := strings.Split(command, " "); len(fields) == 3 {
			updates = append(updates, update{ref: fields[2], commit: fields[1]})
		}
		if len(updates) > mostRefs {
			break
		}
	}
	return nil, fmt.Errorf("push at most %d branches at once", mostRefs)
}

func (h Handler) receive(w http.ResponseWriter, r *http.Request, remote string) {
	updates, err := readUpdates(r.Body)
	if err == nil {
		_, err = io.Copy(io.Discard, r.Body)
	}
	if err != nil {
		http.Error(w, "Chock: "+err.Error(), http.StatusBadRequest)
		return
	}
	report := packet("unpack ok\n")
	for _, u := range updates {
		status := "ok " + u.ref
		if err := h.Remotes.Push(r.Context(), remote, u.ref, u.commit); err != nil {
			status = "ng " + u.ref + " " + text.Flatten(err.Error(), 2000)
		}
		report += packet(status + "\n")
	}
	w.Header().Set("Content-Type", "application/x-"+pushService+"-result")
	fmt.Fprint(w, report, flush)
}
