// Package testindex is an npm registry and a Python index on loopback, with
// packages that a test builds.
package testindex

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

// Index serves npm at URL and Python's simple API at URL/simple.
type Index struct {
	*httptest.Server
	t testing.TB

	mu       sync.Mutex
	pages    map[string][]byte
	versions map[string][]string // npm's JSON members, by package
	login    string
}

// Start returns an index with no packages. If login is not empty, requests
// must have it as their Authorization header.
func Start(t testing.TB, login string) *Index {
	index := &Index{t: t, pages: map[string][]byte{}, versions: map[string][]string{}, login: login}
	index.Server = httptest.NewServer(http.HandlerFunc(index.serve))
	t.Cleanup(index.Close)
	return index
}

func (x *Index) serve(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	page, found := x.pages[r.URL.Path]
	x.mu.Unlock()
	switch {
	case x.login != "" && r.Header.Get("Authorization") != x.login:
		w.WriteHeader(http.StatusUnauthorized)
	case !found:
		http.NotFound(w, r)
	default:
		_, _ = w.Write(page) // The client reports a short read.
	}
}

// NPM publishes a version whose command runs the JavaScript main. If
// postinstall is not empty, that JavaScript runs when it is installed.
func (x *Index) NPM(name, version, main, postinstall string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	members := fmt.Sprintf(`"name": %q, "version": %q, "bin": {"main": "main.js"}, "scripts": {"postinstall": "node postinstall.js"}, "hasInstallScript": true`, name, version)
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	x.pack(tar.NewWriter(zipped), map[string]string{
		"package/package.json": "{" + members + "}", "package/main.js": "#!/usr/bin/env node\n" + main,
		"package/postinstall.js": cmp.Or(postinstall, ";"), "package/shipped-" + version + ".txt": "shipped",
	})
	x.check(zipped.Close())
	file := "/files/" + name + "-" + version + ".tgz"
	x.pages[file] = packed.Bytes()
	x.versions[name] = append(x.versions[name], fmt.Sprintf(`%q: {%s, "dist": {"tarball": %q}}`, version, members, x.URL+file))
	x.pages["/"+name] = fmt.Appendf(nil, `{"name": %q, "dist-tags": {"latest": %q}, "versions": {%s}}`, name, version, strings.Join(x.versions[name], ","))
}

// Wheel publishes a version whose command, called name, runs the Python main.
func (x *Index) Wheel(name, version, main string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	module := strings.ReplaceAll(name, "-", "_")
	info := module + "-" + version + ".dist-info/"
	files := map[string]string{
		module + "/__init__.py":   main + "\ndef main(): pass\n",
		info + "METADATA":         fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version),
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": fmt.Sprintf("[console_scripts]\n%s = %s:main\n", name, module),
	}
	record := info + "RECORD,,\n"
	for path := range files {
		record += path + ",,\n"
	}
	files[info+"RECORD"] = record
	var packed bytes.Buffer
	x.pack(zip.NewWriter(&packed), files)
	file, listing := "/files/"+module+"-"+version+"-py3-none-any.whl", "/simple/"+name+"/"
	x.pages[file] = packed.Bytes()
	x.pages[listing] = fmt.Appendf(x.pages[listing], "<a href=%q>%s</a>\n", file, strings.TrimPrefix(file, "/files/"))
}

type archive interface {
	AddFS(fs.FS) error
	Close() error
}

func (x *Index) pack(into archive, files map[string]string) {
	folder := fstest.MapFS{}
	for path, content := range files {
		folder[path] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	x.check(into.AddFS(folder))
	x.check(into.Close())
}

func (x *Index) check(err error) {
	if err != nil {
		x.t.Fatal(err)
	}
}
