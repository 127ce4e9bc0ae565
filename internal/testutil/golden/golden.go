// Package golden compares text with a file in testdata, and describes the keys under which a value is stored.
//
// Tests use it to pin the names that users and older releases depend on. Go's encoders take an untagged
// field's name as its key, so an innocent rename would otherwise change a format without failing any test.
package golden

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Check fails the test unless testdata/NAME.golden holds exactly the given lines.
// With CHOCK_UPDATE_GOLDEN set, it writes that file instead.
func Check(t *testing.T, name string, lines []string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	got := strings.Join(lines, "\n") + "\n"
	if os.Getenv("CHOCK_UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := udiff.Unified(path, "now", string(want), got); diff != "" {
		t.Errorf("A removed line breaks what a release stored or documented. "+
			"If lines were only added, run the test with CHOCK_UPDATE_GOLDEN=1.\n%s", diff)
	}
}

// Keys lists the path of every key of a value, with the kind of its data, in sorted order.
// The tag is the encoder's, such as "json". A field without that tag goes by its Go name.
func Keys(name, tag string, value any) []string {
	return slices.Sorted(slices.Values(keys(name, tag, reflect.TypeOf(value), nil)))
}

func keys(path, tag string, t reflect.Type, outer []reflect.Type) []string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return keys(path, tag, t.Elem(), outer)
	case kind == reflect.Slice, kind == reflect.Map:
		return keys(path+"[]", tag, t.Elem(), outer)
	case kind != reflect.Struct, slices.Contains(outer, t):
		return []string{path + " " + kind.String()}
	}
	var all []string
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get(tag), ",")
		switch {
		case name == "" && tag == "zon": // package zon reads only tagged fields
		case name == "" && field.Anonymous && tag != "gob":
			all = append(all, keys(path, tag, field.Type, outer)...)
		case name != "-" && field.IsExported():
			all = append(all, keys(path+"."+cmp.Or(name, field.Name), tag, field.Type, append(outer, t))...)
		}
	}
	if len(all) == 0 {
		return []string{path + " struct"}
	}
	return all
}
