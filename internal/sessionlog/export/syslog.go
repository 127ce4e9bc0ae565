package export

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"strings"
	"syscall"
	"time"

	"chock/internal/base/text"
	"chock/internal/sessionlog"
)

// maxPart leaves room for the header within the 2,048 bytes that RFC 5424 asks every receiver to take.
const maxPart = 1700

// syslog is a daemon's socket. A daemon acknowledges nothing, and loses its queue if it dies. So after a broken
// connection, all is sent again from the last receipt.
type syslog struct {
	Destination
	host, session string
	conn          *net.UnixConn
	// bound is the socket's file, as it was when the connection was made.
	bound os.FileInfo
	// part is how many parts of the next line were sent.
	part int
}

func dialSyslog(socket string) (*net.UnixConn, error) {
	return net.DialUnix("unixgram", nil, &net.UnixAddr{Name: socket, Net: "unixgram"})
}

func trySyslog(socket string) error {
	conn, err := dialSyslog(socket)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (s *syslog) open(log *os.File) (_ int64, err error) {
	s.session = sessionlog.RefAt(log.Name()).ID
	s.host, _ = os.Hostname()
	if s.host == "" || strings.ContainsFunc(s.host, func(r rune) bool { return r <= ' ' || r > '~' }) {
		s.host = "-"
	}
	s.part = 0
	if s.bound, err = os.Stat(s.Path); err != nil {
		return 0, err
	}
	if s.conn, err = dialSyslog(s.Path); err != nil {
		return 0, err
	}
	sent := s.readReceipt(log.Name()).sent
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

func (s *syslog) write(message string) error {
	_ = s.conn.SetWriteDeadline(time.Now().Add(time.Second)) // the write reports a closed connection
	_, err := io.WriteString(s.conn, message)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, syscall.ENOBUFS) { // macOS does not wait for room
		return errStalled
	}
	return err
}

// confirm waits until a required daemon has read every message, and then checks that it is still the same daemon,
// since the queue also empties when its reader dies.
func (s *syslog) confirm(int64) error {
	if !s.required() {
		return nil
	}
	for deadline := time.Now().Add(time.Second); hasUnread(s.conn); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errStalled
		}
	}
	if err := trySyslog(s.Path); err != nil {
		return err
	}
	now, err := os.Stat(s.Path)
	if err == nil && (!os.SameFile(now, s.bound) || !now.ModTime().Equal(s.bound.ModTime())) {
		return errors.New("its daemon was restarted")
	}
	return err
}

func (s *syslog) finish(logPath string, sent int64) error {
	_ = s.writeReceipt(logPath, receipt{sent: sent}) // without it, the lines are sent again
	return nil
}

func (s *syslog) close() {
	if s.conn != nil {
		_ = s.conn.Close() // it buffers nothing
	}
	s.conn = nil
}
