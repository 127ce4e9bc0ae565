package git

import (
	"slices"
	"strings"
)

// SessionTrailer is the key of the trailer that names a session whose work a commit holds.
const SessionTrailer = "Chock-Session"

// Sessions returns the ids in a message's session trailers. It reads every paragraph, since a squash joins messages.
func Sessions(message string) (ids []string) {
	for line := range strings.Lines(message) {
		id, found := strings.CutPrefix(line, SessionTrailer+": ")
		id = strings.TrimSpace(id)
		if found && id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// WithSessions returns a message whose trailers, as git reads them, name each of some sessions.
func WithSessions(message string, ids ...string) string {
	for _, id := range ids {
		trailer := SessionTrailer + ": " + id
		body := strings.TrimRight(message, " \t\r\n")
		trailers := trailersOf(body)
		switch {
		case slices.Contains(trailers, trailer):
		case len(trailers) > 0:
			message = body + "\n" + trailer + "\n"
		default:
			message = body + "\n\n" + trailer + "\n"
		}
	}
	return message
}

// trailersOf returns the lines of a message's last paragraph, if they are all trailers. A subject is never one.
func trailersOf(message string) []string {
	start := strings.LastIndex(message, "\n\n")
	if start < 0 {
		return nil
	}
	lines := strings.Split(message[start+2:], "\n")
	if slices.ContainsFunc(lines, isProse) {
		return nil
	}
	return lines
}

func isProse(line string) bool {
	key, _, found := strings.Cut(line, ": ")
	return !found || key == "" || strings.ContainsFunc(key, func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
	})
}
