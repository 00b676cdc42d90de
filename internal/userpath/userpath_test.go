package userpath

import "testing"

func TestExpand(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	for typed, want := range map[string]string{
		"~": "/home/u", "~/": "/home/u", "~/a b/": "/home/u/a b", "$HOME/a": "/home/u/a", "${HOME}/a": "/home/u/a",
		".": "/project", "../x": "/x", "a/~": "/project/a/~", "~draft": "/project/~draft", "/a//b/../c": "/a/c",
	} {
		if got, err := Expand(typed, "/project"); got != want || err != nil {
			t.Errorf("Expand(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
	if got, err := Expand("", "/project"); err == nil {
		t.Errorf("an empty path, as an unset variable leaves, became %q", got)
	}
}

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/b", "/a"}: true, {"/a", "/"}: true, {"/a/..b", "/a"}: true,
		{"/ab", "/a"}: false, {"/", "/a"}: false, {"/a", ""}: false, {"", "/"}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within(%q, %q) is not %v", pair[0], pair[1], want)
		}
	}
}
