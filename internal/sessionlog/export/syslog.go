package export

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// Syslog sends each line of a log to a unix datagram socket, as RFC 5424.
func Syslog(socket string) *Sink {
	return &Sink{Name: "the syslog export to " + socket, target: &syslog{socket: socket}}
}

// maxPart leaves room for the header within the 2,048 bytes that RFC 5424 asks every receiver to take.
const maxPart = 1700

type syslog struct {
	socket, host, session string
	conn                  net.Conn
	// part is how many parts of the next line were sent.
	part int
}

// mark is a file beside the log that records how much was sent. After a crash it may be out of date, so some lines are
// sent twice, but none is lost.
func (s *syslog) mark(logPath string) string {
	whole, _ := filepath.Abs(s.socket)
	return fmt.Sprintf("%s.%.4x.sent", strings.TrimSuffix(logPath, sessionlog.Ext), sha256.Sum256([]byte(whole)))
}

func (s *syslog) open(log *os.File) (sent int64, _ error) {
	s.session = strings.TrimSuffix(filepath.Base(log.Name()), sessionlog.Ext)
	s.host, _ = os.Hostname()
	if s.host == "" || strings.ContainsFunc(s.host, func(r rune) bool { return r <= ' ' || r > '~' }) {
		s.host = "-"
	}
	data, _ := os.ReadFile(s.mark(log.Name()))
	sent, _ = strconv.ParseInt(string(data), 10, 64)
	if last := []byte{0}; sent > 0 {
		_, _ = log.ReadAt(last, sent-1)
		if last[0] == '\n' {
			return sent, nil
		}
	}
	return 0, nil
}

// send goes on to the end of a line, even past to.
func (s *syslog) send(log *os.File, from, to int64) (int64, error) {
	for lines := bufio.NewReader(io.NewSectionReader(log, from, math.MaxInt64-from)); from < to; {
		line, err := lines.ReadString('\n')
		if err == nil {
			err = s.line(line[:len(line)-1])
		}
		if err != nil {
			return from, err
		}
		from += int64(len(line))
	}
	return from, nil
}

func (s *syslog) line(line string) error {
	var id, ms int64
	_, _ = fmt.Sscanf(line, `{"id":%d,"time_ms":%d`, &id, &ms) // the writer starts every line so
	var parts []string
	for line != "" {
		part := text.Head(line, maxPart)
		parts = append(parts, part)
		line = line[len(part):]
	}
	for ; s.part < len(parts); s.part++ {
		// 110 is the facility "log audit" at the level "informational".
		// 32473 is the enterprise number kept for examples.
		if err := s.write(fmt.Sprintf(`<110>1 %s %s chock %d - [chock@32473 session="%s" event="%d" `+
			`part="%d" parts="%d"] %s`,
			time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z"), s.host, os.Getpid(), s.session, id, s.part+1,
			len(parts), parts[s.part])); err != nil {
			return err
		}
	}
	s.part = 0
	return nil
}

func (s *syslog) write(message string) (err error) {
	if s.conn == nil {
		if s.conn, err = net.Dial("unixgram", s.socket); err != nil {
			return err
		}
	}
	_ = s.conn.SetWriteDeadline(time.Now().Add(time.Second))
	if _, err = io.WriteString(s.conn, message); err != nil { // the daemon may have been restarted
		_ = s.conn.Close()
		s.conn = nil
	}
	return err
}

func (s *syslog) finish(logPath string, sent int64) error {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	_ = os.WriteFile(s.mark(logPath), strconv.AppendInt(nil, sent, 10), 0o600) // without it, a resume sends all again
	return nil
}
