package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// filesOf returns path or, for a folder, its YAML files in the order of their names. It passes over
// hidden ones, such as an editor's or those of a mounted ConfigMap.
func filesOf(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, e := range entries {
		if ext := strings.ToLower(filepath.Ext(e.Name())); (ext == ".yaml" || ext == ".yml") && e.Name()[0] != '.' && !e.IsDir() {
			files = append(files, filepath.Join(path, e.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s has no .yaml or .yml file", path)
	}
	return files, err
}

// A part is one file of a config.
type part struct {
	name string
	text []byte
	keys map[string]span // where its entries are in each list of the whole; single for another key that it has
}

type span struct{ from, to int }

var single = span{-1, -1}

// join adds the keys of one file to c. Lists add up, as do sources. Any other key may be in only one file.
func (c *Config) join(p *part, file *Config, earlier []*part) error {
	p.keys = map[string]span{}
	fields := fieldsOf(reflect.TypeFor[Config]())
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		into, from := reflect.ValueOf(c).Elem().FieldByIndex(fields[key]), reflect.ValueOf(file).Elem().FieldByIndex(fields[key])
		switch {
		case from.IsZero() || key == "sources":
		case from.Kind() == reflect.Slice:
			p.keys[key] = span{into.Len(), into.Len() + from.Len()}
			if into.IsNil() {
				into.Set(from)
			} else {
				into.Set(reflect.AppendSlice(into, from))
			}
		default:
			p.keys[key] = single
			into.Set(from)
		}
	}
	for name, source := range file.Sources {
		if c.Sources == nil {
			c.Sources = map[string]Source{}
		}
		c.Sources[name], p.keys["sources."+name] = source, single
	}
	for _, other := range earlier {
		for key, entries := range p.keys {
			if _, both := other.keys[key]; both && entries == single {
				return fmt.Errorf("%s: %s: it is also in %s; keep it in one file", p.name, key, other.name)
			}
		}
	}
	return nil
}

// locate returns the file that holds a path of the whole config, and the path within that file.
func locate(parts []*part, path string) (*part, string) {
	for _, p := range parts {
		for key, entries := range p.keys {
			rest, ok := strings.CutPrefix(path, key)
			if !ok {
				continue
			}
			if rest == "" || rest[0] == '.' {
				return p, path
			}
			index, rest, _ := strings.Cut(strings.TrimPrefix(rest, "["), "]")
			if i, err := strconv.Atoi(index); err == nil && entries.from <= i && i < entries.to {
				return p, fmt.Sprintf("%s[%d]%s", key, i-entries.from, rest)
			}
		}
	}
	return parts[0], path
}
