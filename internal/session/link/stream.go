package link

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"chock/internal/base/exit"
	"chock/internal/base/text"
)

// A stream is a row of frames. Each is a kind, a length of four bytes, and that many bytes. The bytes of a file end
// with a frame of their own, so a connection that is cut never passes for the end of one.
const (
	valueFrame   = 'v'
	bytesFrame   = 'b'
	endFrame     = 'e'
	failureFrame = 'f'
)

// The sizes of the largest value, which may be a model's reply or a diff, and of one frame of bytes.
const (
	maxValue = 64 << 20
	maxChunk = 64 << 10
)

var errOutOfTurn = errors.New("the other end sent something out of turn")

type frame struct {
	kind    byte
	payload []byte
}

// failure is an error on its way to the other end.
type failure struct {
	Text   string
	Misuse bool
}

// Stream carries one call's values and bytes. One goroutine may read it, and any may write.
type Stream struct {
	conn   net.Conn
	ctx    context.Context
	cancel context.CancelCauseFunc
	frames chan frame
	unread []byte

	writing sync.Mutex
}

func newStream(ctx context.Context, conn net.Conn) *Stream {
	s := &Stream{conn: conn, frames: make(chan frame)}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	go s.pump()
	return s
}

// Context ends when either end closes the stream, or the connection is lost.
func (s *Stream) Context() context.Context { return s.ctx }

// Close ends the call.
func (s *Stream) Close() { s.cancel(ErrLost) }

// pump reads ahead by one frame, so that a call which only waits still learns that the other end has gone.
func (s *Stream) pump() {
	for {
		f, err := readFrame(s.conn)
		if err != nil {
			s.cancel(err)
			return
		}
		if f.kind == failureFrame {
			s.cancel(decodeFailure(f.payload))
			continue
		}
		select {
		case s.frames <- f:
		case <-s.ctx.Done(): // the rest is dropped, so that a writer at the other end does not wait for ever
		}
	}
}

func readFrame(r io.Reader) (frame, error) {
	var header [5]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, ErrLost
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if size > maxValue {
		return frame{}, fmt.Errorf("the other end sent a message over the limit of %s", text.Size(maxValue))
	}
	payload, err := io.ReadAll(io.LimitReader(r, size))
	if err != nil || int64(len(payload)) < size {
		return frame{}, ErrLost
	}
	return frame{header[0], payload}, nil
}

func decodeFailure(payload []byte) error {
	var f failure
	if json.Unmarshal(payload, &f) != nil {
		return errOutOfTurn
	}
	err := errors.New(text.Escape(text.Cut(f.Text, 4000)))
	if f.Misuse {
		return exit.Misuse{Err: err}
	}
	return err
}

func (s *Stream) next() (frame, error) {
	select {
	case f := <-s.frames:
		return f, nil
	case <-s.ctx.Done():
		return frame{}, context.Cause(s.ctx)
	}
}

func (s *Stream) writeFrame(kind byte, payload []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	header := binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(payload)))
	if _, err := s.conn.Write(append(header, payload...)); err != nil {
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		return ErrLost
	}
	return nil
}

// Send writes one value as JSON.
func (s *Stream) Send(value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if len(payload) > maxValue {
		return fmt.Errorf("a message for the other machine is over the limit of %s", text.Size(maxValue))
	}
	return s.writeFrame(valueFrame, payload)
}

// Receive reads one value, or the other end's error.
func (s *Stream) Receive(value any) error {
	f, err := s.next()
	if err != nil {
		return err
	}
	if f.kind != valueFrame {
		return errOutOfTurn
	}
	return json.Unmarshal(f.payload, value)
}

// Write sends bytes, which CloseWrite ends.
func (s *Stream) Write(p []byte) (written int, _ error) {
	for written < len(p) {
		chunk := p[written:min(written+maxChunk, len(p))]
		if err := s.writeFrame(bytesFrame, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

// CloseWrite tells the other end that it has all the bytes. Values, and more bytes, may follow.
func (s *Stream) CloseWrite() error { return s.writeFrame(endFrame, nil) }

// Read returns io.EOF only where the other end called CloseWrite.
func (s *Stream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		f, err := s.next()
		switch {
		case err != nil:
			return 0, err
		case f.kind == endFrame:
			return 0, io.EOF
		case f.kind != bytesFrame:
			return 0, errOutOfTurn
		}
		s.unread = f.payload
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *Stream) fail(err error) {
	payload, _ := json.Marshal(failure{err.Error(), exit.CodeOf(err) == exit.MisuseCode}) // plain values cannot fail
	_ = s.writeFrame(failureFrame, payload)                                               // the caller may have gone
}

// Splice copies between the stream and a connection until both ways have ended, and then closes both.
func (s *Stream) Splice(conn net.Conn) {
	defer s.Close()
	defer conn.Close()
	var sending sync.WaitGroup
	sending.Go(func() {
		if _, err := io.Copy(s, conn); err != nil || s.CloseWrite() != nil {
			s.Close()
		}
	})
	_, err := io.Copy(conn, s)
	if half, ok := conn.(interface{ CloseWrite() error }); ok && err == nil {
		_ = half.CloseWrite() // a connection that is broken ends the other copy too
		defer context.AfterFunc(s.ctx, func() { _ = conn.Close() })()
	} else {
		_ = conn.Close()
	}
	sending.Wait()
}
