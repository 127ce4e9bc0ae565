package tool

import (
	"context"
	"embed"
	"strings"

	"chock/internal/base/text"
)

//go:embed guidance/*.txt
var guidance embed.FS

var readGuidance = define[guidanceArgs]("read_guidance",
	"Read how Chock works, if it surprises you. No topic lists them.",
	`{"type":"object","properties":{"topic":{"type":"string"}}}`)

type guidanceArgs struct{ Topic string }

func (a guidanceArgs) subject() string { return a.Topic }

func (a guidanceArgs) run(context.Context, *Executor) (Result, error) {
	pages, _ := guidance.ReadDir("guidance") // it is embedded
	index := "The topics are:"
	for _, page := range pages {
		content, _ := guidance.ReadFile("guidance/" + page.Name())
		topic := strings.TrimSuffix(page.Name(), ".txt")
		if strings.EqualFold(topic, a.Topic) {
			return Result{Text: string(content)}, nil
		}
		heading, _, _ := strings.Cut(string(content), "\n")
		index += "\n" + topic + ": " + heading
	}
	if a.Topic != "" {
		return Result{}, callErrorf("There is no topic %q. %s", text.Truncate(a.Topic, 80), index)
	}
	return Result{Text: index}, nil
}
