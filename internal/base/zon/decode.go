package zon

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"chock/internal/base/text"
)

// Enum is a string type with a closed set of values, written .name or "name".
type Enum interface{ Names() []string }

// Quantity is a string type, such as "4GiB", that may also be written as a whole number.
type Quantity interface{ Quantity() }

// Checker is a type with rules of its own. An error is placed at the value.
type Checker interface{ Check() error }

// Unmarshal decodes a file into the struct that v points to. Fields are named
// by `zon:"name"` or `zon:"name,required"` tags; any other field is an error.
func Unmarshal[T any](file string, data []byte, v *T) error {
	if len(data) > MaxSize {
		return fmt.Errorf("%s is larger than the limit of %s", file, text.Size(MaxSize))
	}
	p := &parser{file: file, src: text.Clean(data)}
	n, err := p.document()
	if err != nil {
		return err
	}
	return p.decode(n, reflect.ValueOf(v).Elem())
}

func (p *parser) decode(n node, v reflect.Value) error {
	if v.Kind() == reflect.Pointer {
		if n.kind == kindNull {
			return nil
		}
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if err := p.assign(n, v); err != nil {
		return err
	}
	if c, ok := reflect.TypeAssert[Checker](v.Addr()); ok {
		if err := c.Check(); err != nil {
			return p.errorAt(n.at, "%v", err)
		}
	}
	return nil
}

func (p *parser) assign(n node, v reflect.Value) error {
	if enum, ok := reflect.TypeAssert[Enum](v); ok {
		return p.assignEnum(n, v, enum.Names())
	}
	if _, ok := reflect.TypeAssert[Quantity](v); ok && n.kind == kindNumber && n.integer != nil {
		n.kind = kindString
		n.text = n.integer.String()
	}
	want, ok := map[reflect.Kind]kind{
		reflect.Bool: kindBool, reflect.String: kindString, reflect.Int: kindNumber,
		reflect.Float64: kindNumber, reflect.Slice: kindList, reflect.Struct: kindStruct,
	}[v.Kind()]
	if !ok {
		panic("zon: cannot decode into " + v.Type().String())
	}
	if n.kind != want && (n.kind != kindEmpty || want != kindList && want != kindStruct) {
		return p.errorAt(n.at, "expected %s, found %s", want, n.kind)
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(n.truth)
	case reflect.String:
		v.SetString(n.text)
	case reflect.Int:
		if n.integer == nil || !n.integer.IsInt64() {
			return p.errorAt(n.at, "expected a whole number that fits in 64 bits")
		}
		v.SetInt(n.integer.Int64())
	case reflect.Float64:
		if math.IsNaN(n.float) || math.IsInf(n.float, 0) {
			return p.errorAt(n.at, "expected a finite number")
		}
		v.SetFloat(n.float)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), len(n.items), len(n.items)))
		for i, item := range n.items {
			if err := p.decode(item, v.Index(i)); err != nil {
				return err
			}
		}
	default:
		return p.assignStruct(n, v)
	}
	return nil
}

func (p *parser) assignEnum(n node, v reflect.Value, names []string) error {
	list := strings.Join(names, ", ")
	if n.kind != kindEnum && n.kind != kindString {
		return p.errorAt(n.at, "expected one of %s, found %s", list, n.kind)
	}
	name := n.text
	if dashed := strings.ReplaceAll(name, "_", "-"); slices.Contains(names, dashed) {
		name = dashed
	}
	if !slices.Contains(names, name) {
		return p.errorAt(n.at, "expected one of %s; did you mean %s?", list, text.Nearest(name, names))
	}
	v.SetString(name)
	return nil
}

func (p *parser) assignStruct(n node, v reflect.Value) error {
	var names, missing []string
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("zon"), ",")
		if name == "" {
			continue
		}
		names = append(names, name)
		fields[name] = value
		if option == "required" && !slices.ContainsFunc(n.items, func(f node) bool { return f.name == name }) {
			missing = append(missing, name)
		}
	}
	for _, item := range n.items {
		field, ok := fields[item.name]
		if !ok {
			return p.errorAt(item.nameAt, "unknown field .%s; did you mean .%s? (valid here: %s)",
				text.Truncate(item.name, 60), text.Nearest(item.name, names), strings.Join(names, ", "))
		}
		if err := p.decode(item, field); err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return p.errorAt(n.at, "the field .%s is missing", missing[0])
	}
	return nil
}
