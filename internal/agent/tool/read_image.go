package tool

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"image"
	_ "image/gif"  // for DecodeConfig
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"net/http"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sandbox/fileop"
)

var readImage = define[imageArgs]("read_image", "Look at a PNG, JPEG, GIF or WebP file.",
	`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)

// The limits of an image, in bytes and in pixels.
const (
	maxImage    = 3 << 20
	longestSide = 8000
)

type imageArgs struct{ Path string }

func (a imageArgs) subject() string { return a.Path }

func (a imageArgs) run(ctx context.Context, b *Executor) (Result, error) {
	path, err := b.readable(a.Path)
	if err != nil {
		return Result{}, err
	}
	result, err := b.operate(ctx, path, fileop.Request{Fetch: &fileop.Fetch{Path: path, Limit: maxImage}})
	if err != nil || result.IsError {
		return result, err
	}
	result.Image, result.Text, err = Picture(path, result.Image.Data)
	return result, err
}

// Picture checks that a model can take an image, and describes it.
func Picture(path string, data []byte) (*chat.Image, string, error) {
	size, kind, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case len(data) > maxImage:
		return nil, "", mistakef("%s is %s, and the limit is %s.", path, text.Size(int64(len(data))), text.Size(maxImage))
	case http.DetectContentType(data) == "image/webp":
		kind = "webp"
	case err != nil:
		return nil, "", mistakef("%s is not a PNG, JPEG, GIF or WebP image, going by its content. For text, use read_file.", path)
	case max(size.Width, size.Height) > longestSide:
		return nil, "", mistakef("%s is %d by %d pixels, and the limit is %d a side. Make a smaller copy.", path, size.Width, size.Height, longestSide)
	}
	// The hash tells a picture that has changed from a repeat.
	return &chat.Image{MediaType: "image/" + kind, Data: data}, fmt.Sprintf("%s: image/%s, %s, SHA-256 %.6x", path, kind, text.Size(int64(len(data))), sha256.Sum256(data)), nil
}
