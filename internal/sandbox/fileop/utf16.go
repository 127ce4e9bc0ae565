package fileop

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// utf16Of returns the encoding that a file's byte order mark names, or nil.
// The mark is left in the text, so that writing the text back restores it.
func utf16Of(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte{0xff, 0xfe, 0, 0}): // UTF-32
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// decodeWhole refuses a file that would not be written back as the same bytes.
func decodeWhole(e encoding.Encoding, data []byte) ([]byte, error) {
	decoded, err := e.NewDecoder().Bytes(data)
	if err != nil {
		return nil, err
	}
	if again, err := e.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(again, data) {
		return nil, errors.New("it starts as UTF-16 but holds bytes that are not, and an edit would change them")
	}
	return decoded, nil
}
