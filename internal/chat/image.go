package chat

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif"  // registers the format for DecodeConfig
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// The limits of an image, in bytes and in pixels.
const (
	MaxImage    = 3 << 20
	longestSide = 8000
)

// ErrNotImage means that a file has a format that models do not take.
var ErrNotImage = errors.New("not a PNG, JPEG, GIF or WebP image, going by its content")

// NewImage checks that a model can take the data as an image. The name is for its errors.
func NewImage(name string, data []byte) (*Image, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case len(data) > MaxImage:
		return nil, fmt.Errorf("%s is %s, and the limit is %s", name, text.Size(int64(len(data))), text.Size(MaxImage))
	case http.DetectContentType(data) == "image/webp":
		format = "webp"
	case err != nil:
		return nil, fmt.Errorf("%s is %w", name, ErrNotImage)
	case max(size.Width, size.Height) > longestSide:
		return nil, fmt.Errorf("%s is %d by %d pixels, and the limit is %d a side",
			name, size.Width, size.Height, longestSide)
	}
	return &Image{MediaType: "image/" + format, Data: data}, nil
}

// IsImageName reports whether a file's name says that it is an image of a kind that models take.
func IsImageName(name string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(name)))
}

// ReadImage is NewImage for a file of the person's.
func ReadImage(path string) (*Image, error) {
	data, err := text.ReadFile(path, 64<<20)
	if err != nil {
		return nil, err
	}
	return NewImage(filepath.Base(path), data)
}
