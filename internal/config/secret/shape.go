package secret

import (
	"slices"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// shape is a kind of secret that a pattern finds within one line.
type shape struct {
	// Each match has one of the marks. Looking for them is a hundred times quicker than running the pattern.
	marks []string
	// pattern captures the secret in a group. Each of its alternatives has a group of its own.
	pattern *lazyregexp.Regexp
	// isHarmless, if set, is given a match and the few bytes after it, and reports whether it only looks
	// like a secret.
	isHarmless func(match string) bool
}

// argument matches one word of a command line, and captures the word without its quotes.
const argument = `(?:"([^"]+)"|'([^']+)'|([^\s"'|;-][^\s"'|]*))`

var knownShapes = []shape{
	{ // Password hashes, as in crypt(5) and htpasswd
		marks:   []string{"$1$", "$2a$", "$2b$", "$2x$", "$2y$", "$5$", "$6$", "$7$", "y$", "$apr1$", "$argon2"},
		pattern: lazyregexp.New(`(\$(?:1|2[abxy]|5|6|7|y|gy|apr1|argon2\w*)\$[^\s"':]{4,})`),
	},
	{ // Password hashes of GRUB and LDAP
		marks:   []string{"grub.pbkdf2.", "{SHA}", "{SSHA}"},
		pattern: lazyregexp.New(`((?:grub\.pbkdf2\.|\{S?SHA\})[^\s"']+)`),
	},
	{ // A password in a URL. The source of a CIFS mount has no scheme.
		marks:   []string{"@"},
		pattern: lazyregexp.New(`//([^/:@\s]*:[^\s/]*)@`),
	},
	{ // A password with a slash in a URL
		marks:      []string{"@"},
		pattern:    lazyregexp.New(`//([^/:@\s[]+:[^\s@"]*/[^\s@"]*(?:@[^\s/@"]*)*)@`),
		isHarmless: func(match string) bool { return portAndPath.MatchString(match) },
	},
	{ // A token in the place of a URL's user. Only ssh and its like have a plain user name there.
		marks:      []string{"@"},
		pattern:    lazyregexp.New(`[A-Za-z]+://([^/:@\s"']+)@`),
		isHarmless: func(match string) bool { return schemeWithUser.MatchString(match) },
	},
	{ // A login without a scheme, as for a proxy or a database
		marks:      []string{"@"},
		pattern:    lazyregexp.New(`(?:^|[\s="'])[\w.-]+:([^\s/:@"'=,]+)@[\w.-]`),
		isHarmless: func(match string) bool { return notALogin.MatchString(match) },
	},
	{ // The kernel argument that has an iSCSI login, see dracut.cmdline(7)
		marks:   []string{"iscsi:"},
		pattern: lazyregexp.New(`\bnetroot=(iscsi:[^\s"']+)|iscsi:([^@\s]+)@`),
	},
	{ // URLs that let in whoever knows them
		marks: []string{"hooks", "/bot", "hc-ping.com/"},
		pattern: lazyregexp.New(`(?:hooks\.slack\.com/\w+|/api/webhooks|hc-ping\.com)/([\w/-]{8,})` +
			`|/bot(\d+:[\w-]{8,})`),
	},
	{ // A random part of a URL's path
		marks:      []string{"://"},
		pattern:    lazyregexp.New(`://[^\s"']*/([A-Za-z0-9_-]{24,})`),
		isHarmless: func(match string) bool { return !looksRandom(match) },
	},
	{ // Logins on a command line
		marks: []string{"curl "},
		pattern: lazyregexp.New(`\bcurl\b.*?\s(?:-[A-Za-z]*[uU]\s*|--(?:proxy-)?user[ =])` +
			`(?:"[^":]*:([^"]+)"|'[^':]*:([^']+)'|[^\s:]*:([^\s"']+))`),
	},
	{ // Short flags that take a password
		marks: []string{" -p", " -a"},
		pattern: lazyregexp.New(`(?:(?:\blogin|\bsshpass|\buseradd|\busermod)\b[^|;&]*?\s-p\s*` +
			`|\b(?:mysql|mariadb)\w*\s(?:[^|;&]*?\s)?-p|\bredis-cli\b[^|;&]*?\s-a\s+)` + argument),
	},
	{ // A password that is piped into a program
		marks: []string{"passw", "secret create", "luks"},
		pattern: lazyregexp.New(`\b(?:echo|printf)\s+(?:-\w+\s+|["']?%s\S*\s+)*` + argument +
			`\s*\|[^|]*(?:passwd\b|--password-stdin|secret create|cryptsetup luks)`),
	},
	{ // .netrc, and nmcli's arguments
		marks:   []string{"password ", "psk "},
		pattern: lazyregexp.New(`(?:\blogin\s+\S+\s+password|\bnmcli\b.*?[\s.](?:password|psk))\s+` + argument),
	},
	{ // A bearer token outside an Authorization header
		marks:      []string{"Bearer ", "bearer "},
		pattern:    lazyregexp.New(`\b[Bb]earer ([\w.~+/=-]{8,})`),
		isHarmless: func(match string) bool { return !isOpaque(strings.Fields(match)[1]) },
	},
}

var (
	// portAndPath matches a URL whose colon starts a port, and whose @ is in the path, as in //localhost:80/a@b.
	// A doubtful one, such as //john.doe:12/ab@host, counts as a login.
	portAndPath = lazyregexp.New(`^//(?:(?:localhost|[\d.]+):\d{1,5}/|[^/:@]+:\d{1,5}(?:/[^@]*@sha\d+:|/(?:[^@]*/)?@))`)

	schemeWithUser = lazyregexp.New(`^(?:ssh|sftp|scp|git|rsync)://`)
	// notALogin matches a mail or chat address, an image with a digest, and a name with one of systemd's specifiers.
	notALogin = lazyregexp.New(`^.?(?:mailto|sips?|xmpp):|@sha\d+:|:%\w@`)
)

// shapes finds the secrets of knownShapes.
func shapes(text string) (found []span) {
	// Most values of a config are one plain word.
	if !strings.ContainsAny(text, "$@:{/. ") {
		return nil
	}
	for _, kind := range knownShapes {
		for _, mark := range kind.marks {
			for _, line := range linesWith(text, mark) {
				found = append(found, kind.find(text, line)...)
			}
		}
	}
	return found
}

// linesWith returns the lines that have a mark, without their line ends.
func linesWith(text, mark string) (lines []span) {
	for done := 0; ; {
		at := strings.Index(text[done:], mark)
		if at < 0 {
			return lines
		}
		line := span{strings.LastIndexByte(text[:done+at], '\n') + 1, endOfLine(text, done+at)}
		lines = append(lines, line)
		done = line.end
	}
}

func endOfLine(text string, from int) int {
	if length := strings.IndexByte(text[from:], '\n'); length >= 0 {
		return from + length
	}
	return len(text)
}

// find returns the secrets of this shape in one line of a text. A reference, such as $PASSWORD, is no secret.
func (s shape) find(text string, line span) (found []span) {
	// The longest text after a match that an isHarmless looks at
	const lookahead = len("sha256:")
	for _, match := range s.pattern.FindAllStringSubmatchIndex(line.in(text), -1) {
		withFollowing := span{line.start + match[0], min(line.start+match[1]+lookahead, line.end)}
		if s.isHarmless != nil && s.isHarmless(withFollowing.in(text)) {
			continue
		}
		for group := range slices.Chunk(match[2:], 2) {
			secret := span{line.start + group[0], line.start + group[1]}
			if group[0] >= 0 && !isReference(secret.in(text)) {
				found = append(found, secret)
			}
		}
	}
	return found
}

// privateKeys finds the blocks in PEM's form that hold a key. A block without an end takes the rest of the text.
func privateKeys(text string) (found []span) {
	const (
		opening      = "-----BEGIN "
		longestTitle = 50
	)
	for done := 0; ; {
		at := strings.Index(text[done:], opening)
		if at < 0 {
			return found
		}
		key := span{done + at, len(text)}
		done = key.start + len(opening)
		title, _, _ := strings.Cut(text[done:min(len(text), done+longestTitle)], "-")
		if !strings.Contains(title, "PRIVATE KEY") && !strings.HasPrefix(title, "OpenVPN") {
			continue
		}
		closing := "-----END " + title + "-----"
		if length := strings.Index(text[done:], closing); length >= 0 {
			key.end = done + length + len(closing)
		}
		found = append(found, key)
		done = key.end
	}
}

// tokenPrefixes start the tokens of well-known services and programs.
var tokenPrefixes = []string{
	"AGE-SECRET-KEY-", "AKIA", "ASIA", "AIza", "ya29.", "dop_v1_", "dckr_pat_", "eyJ", "ghp_", "gho_", "ghr_", "ghs_",
	"ghu_", "github_pat_", "glpat-", "glrt-", "gldt-", "glsa_", "glc_", "hf_", "hvs.", "hvb.", "K10", "npm_", "nvapi-",
	"pypi-", "SG.", "sk-", "sk_live_", "sk_test_", "rk_live_", "SWMTKN-", "tskey-", "xapp-", "xoxa-", "xoxb-", "xoxp-",
}

// kubeadmToken matches a bootstrap token of Kubernetes, which has no prefix.
var kubeadmToken = lazyregexp.New(`^[a-z0-9]{6}\.[a-z0-9]{16}$`)

// isKnownToken reports whether a word starts a token of a well-known form.
func isKnownToken(word string) bool {
	const (
		shortest      = 14
		kubeadmLength = len("abcdef.0123456789abcdef")
		kubeadmDot    = len("abcdef")
	)
	if len(word) < shortest {
		return false
	}
	hasKubeadmLayout := len(word) == kubeadmLength && word[kubeadmDot] == '.'
	if hasKubeadmLayout && strings.ContainsFunc(word[kubeadmDot:], unicode.IsDigit) {
		return kubeadmToken.MatchString(word)
	}
	// These are types of public SSH keys.
	if strings.HasPrefix(word, "sk-ssh-") || strings.HasPrefix(word, "sk-ecdsa-") {
		return false
	}
	return slices.ContainsFunc(tokenPrefixes, func(prefix string) bool {
		rest, has := strings.CutPrefix(word, prefix)
		return has && isOpaque(rest)
	})
}

var longAlphanumeric = lazyregexp.New(`[A-Za-z0-9]{20,}`)

// looksRandom reports whether a text has a long run of digits and of letters in both cases. A checksum has one case.
func looksRandom(text string) bool {
	return slices.ContainsFunc(longAlphanumeric.FindAllString(text, -1), func(run string) bool {
		return strings.ContainsFunc(run, unicode.IsDigit) &&
			strings.ContainsFunc(run, unicode.IsUpper) &&
			strings.ContainsFunc(run, unicode.IsLower)
	})
}
