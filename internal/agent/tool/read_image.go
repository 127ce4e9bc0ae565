package tool

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"chock/internal/base/text"
	"chock/internal/chat"
	"chock/internal/sandbox/fileop"
)

var readImage = define[imageArgs]("read_image", "Look at a PNG, JPEG, GIF or WebP file.",
	`{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`)

type imageArgs struct{ Path string }

func (a imageArgs) subject() string { return a.Path }

func (a imageArgs) run(ctx context.Context, b *Executor) (Result, error) {
	path := b.locate(a.Path)
	result, err := b.runFileOp(ctx, path, fileop.Request{Fetch: &fileop.Fetch{Path: path, Limit: chat.MaxImage}})
	if err != nil || result.IsError {
		return result, err
	}
	result.Image, result.Text, err = describeImage(path, result.Image.Data)
	return result, err
}

// describeImage checks that a model can take an image, and describes it for the call's result.
func describeImage(name string, data []byte) (*chat.Image, string, error) {
	image, err := chat.NewImage(name, data)
	if errors.Is(err, chat.ErrNotImage) {
		return nil, "", callErrorf("%v. For text, use read_file.", err)
	}
	if err != nil {
		return nil, "", callErrorf("%v. Make a smaller copy.", err)
	}
	// The hash tells an image that has changed from a repeated call.
	size := text.Size(int64(len(data)))
	return image, fmt.Sprintf("%s: %s, %s, SHA-256 %.6x", name, image.MediaType, size, sha256.Sum256(data)), nil
}
