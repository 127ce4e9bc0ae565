package scaffold

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"chock/internal/base/text"
)

const (
	// defaultStage is among the stages of a GitLab pipeline that declares none.
	defaultStage = "test"
	// LastStage is in every pipeline. But GitLab starts no pipeline that has jobs only there, so it is the last resort.
	LastStage = ".post"
	// mostIncludes is GitLab's own limit. It also ends a cycle of includes.
	mostIncludes = 150
)

// gateStage returns a stage that the project's GitLab pipeline has, as a job in any other makes the pipeline invalid.
func gateStage(project fs.FS) string {
	reader := stageReader{project: project}
	stages, known := reader.stagesIn(GitLabFile)
	if !known {
		return LastStage
	}
	if stages == nil || slices.Contains(stages, defaultStage) {
		return defaultStage
	}
	for _, stage := range stages {
		if stage != ".pre" {
			return stage
		}
	}
	return LastStage
}

// stageReader follows a pipeline's includes, as far as they are in the project.
type stageReader struct {
	project   fs.FS
	filesRead int
}

// stagesIn returns the stages that a file declares or includes, or nil. They are not known if they may come from a
// file that cannot be read here.
func (r *stageReader) stagesIn(name string) (stages []string, known bool) {
	r.filesRead++
	if r.filesRead > mostIncludes {
		return nil, false
	}
	keys, ok := r.read(name)
	if !ok {
		return nil, false
	}
	if declared, ok := keys["stages"]; ok {
		for _, stage := range flatten(&declared) {
			if stage.Kind != yaml.ScalarNode || strings.Contains(stage.Value, "$[[") { // an input, or a !reference
				return nil, false
			}
			stages = append(stages, stage.Value)
		}
		return stages, true
	}
	included, ok := keys["include"]
	if !ok {
		return nil, true
	}
	for _, include := range slices.Backward(flatten(&included)) { // a later file overrides an earlier one
		name := localFile(include)
		if name == IncludedFile {
			continue
		}
		if stages, known := r.stagesIn(name); stages != nil || !known {
			return stages, known
		}
	}
	return nil, true
}

// read returns a file's top-level keys. They are in its last document, which a header may precede.
func (r *stageReader) read(name string) (keys map[string]yaml.Node, ok bool) {
	data, err := fs.ReadFile(r.project, name)
	if err != nil {
		return nil, false
	}
	decoder := yaml.NewDecoder(strings.NewReader(text.Clean(data)))
	for {
		var document map[string]yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return keys, errors.Is(err, io.EOF)
		}
		if document != nil {
			keys = document
		}
	}
}

// flatten returns the items of a list, or the one item that stands for a list. GitLab lets lists nest, for anchors.
func flatten(node *yaml.Node) []*yaml.Node {
	const mostSteps = 10_000 // an anchor may contain itself
	var items []*yaml.Node
	pending := []*yaml.Node{node}
	for steps := 0; len(pending) > 0 && steps < mostSteps; steps++ {
		next := pending[0]
		pending = pending[1:]
		switch {
		case next.Kind == yaml.AliasNode:
			pending = slices.Insert(pending, 0, next.Alias)
		case next.Kind == yaml.SequenceNode && next.Tag != "!reference":
			pending = slices.Insert(pending, 0, next.Content...)
		default:
			items = append(items, next)
		}
	}
	return items
}

// localFile returns the path that an include names, or "" for one that has rules or is not the project's.
func localFile(include *yaml.Node) string {
	if include.Kind == yaml.ScalarNode {
		return strings.TrimPrefix(path.Clean(include.Value), "/")
	}
	var entry struct {
		Local string
		Rules yaml.Node
	}
	if err := include.Decode(&entry); err != nil || entry.Local == "" || !entry.Rules.IsZero() {
		return ""
	}
	return strings.TrimPrefix(path.Clean(entry.Local), "/")
}
