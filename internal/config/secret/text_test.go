package secret

import (
	"strings"
	"testing"
)

func TestScrub(t *testing.T) {
	const key = "-----BEGIN RSA PRIVATE KEY-----\nMARK\n-----END RSA PRIVATE KEY-----"
	for text, want := range map[string]string{
		"a " + key + " b $6$MARK$salt c\n" + key:  "a _ b _ c\n_",
		"http://u:MARK@h " + key[:40]:             "http://u:_@h _",
		"//u:MARK@h/share and ftp://u:M@RK@h/a@b": "//u:_@h/share and ftp://u:_@h/a@b",
		"https://u:MA/RK@h/":                      "https://u:_@h/",
		`{"passwordHash": "MARK"}`:                `{"passwordHash": "_"}`,
		"//u:MA/RK@h/share":                       "//u:_@h/share",
		"https://u:1/MARK@h https://j.d:9M/A@K@h": "https://u:_@h https://j.d:_@h",
		// None of these is one.
		"-----BEGIN CERTIFICATE-----\nA\n": "", "http://h.i:80/a@b": "", "ssh://git@h/a": "", "echo $1 $2$3": "",
		"docker://h:5000/a@sha256:0": "", "http://[::1]:80/a@b": "", "http://localhost:80/a@b": "",
		`["http://h:80/a","u@h"]`: "",
	} {
		if want == "" {
			want = text
		}
		if got := strings.ReplaceAll(Scrub(text), Hidden, "_"); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzSpansFollowEachOther(f *testing.F) {
	f.Add("x //a:b@c -----BEGIN PRIVATE KEY-----\n$6$abcd\n-----END PRIVATE KEY----- $y$abcd")
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, span := range spans(text) {
			if span[0] < done || span[1] < span[0] || span[1] > len(text) {
				t.Fatalf("%q has the spans %v", text, spans(text))
			}
			done = span[1]
		}
		withoutPiecesOf(text, text, func(string) bool { return false })
	})
}
