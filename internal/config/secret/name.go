package secret

import (
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
	"github.com/fcos-prep/fcos-prep/internal/syntax/placeholder"
)

// secrecy is what the name of a setting, flag or variable says of its value.
type secrecy int

const (
	ordinary secrecy = iota
	// possible names, such as "key" or "auth", hold a secret if the value does not read as words.
	possible
	// certain names, such as DB_PASSWORD, hold a secret unless the value is a switch, a path or the like.
	certain
)

var (
	// certainEndings make a name certain if they end it, also as part of a word: PGPASSWORD, rootpw.
	certainEndings = []string{
		"password", "passwd", "passphrase", "passcode", "pass", "pwd", "pw", "secret", "token", "psk", "credential",
		"credentials", "creds", "authorization",
	}
	// possibleWords make a name possible wherever they stand in it.
	possibleWords = []string{
		"auth", "cookie", "dsn", "encrypt", "hmac", "jwt", "key", "keys", "license", "passwords", "pat", "salt",
		"secrets", "sig", "signature", "tokens",
	}
	// secretKeyKinds make a name certain if they stand before "key", as in API_KEY or PresharedKey.
	secretKeyKinds = []string{
		"access", "account", "activation", "admin", "api", "app", "auth", "client", "encrypt", "encryption", "join",
		"license", "master", "preshared", "priv", "private", "secret", "session", "setup", "shared", "signing", "wep",
	}
	// encodings follow a name without changing its meaning, as in password_hash or client-key-data.
	encodings = []string{"b64", "base64", "binary", "data", "encrypted", "hash", "hex", "plain", "string", "value"}
	// descriptions end the name of something that is about a secret, as in token_file.
	descriptions = []string{
		"age", "algorithm", "algorithms", "authentication", "command", "days", "dir", "directory", "encryption",
		"endpoint", "env", "file", "flags", "host", "length", "method", "methods", "mgmt", "mode", "name", "path",
		"policy", "prompt", "ref", "server", "stdin", "store", "timeout", "type", "types", "uri", "url", "user",
		"username",
	}
	// harmlessEndings look like certainEndings, but end a setting that holds no secret or only names one.
	harmlessEndings = []string{
		"bypass", "compass", "fastcgipass", "importcredential", "loadcredential", "nopasswd", "uwsgipass",
	}
	// publicWords mark a key that is meant to be seen. They do not outweigh a certain name, as in GPG_PASSPHRASE.
	publicWords = []string{"authorized", "gpg", "gpgkey", "handle", "pub", "pubkey", "public", "publickey", "topology"}
	// Each name that is not ordinary has one of the stems. Looking for them first spares most names any more work.
	stems = []string{
		"pa", "pw", "secret", "token", "psk", "cred", "auth", "cookie", "dsn", "encrypt", "hmac", "jwt", "key",
		"license", "salt", "sig",
	}
)

// secrecyOf judges a name mainly by its last word: DB_PASSWORD is certain, and PASSWORD_FILE is ordinary.
// A secret word earlier in the name makes it possible, as in SECRET_ID. If that word is "password" or
// "passphrase", the name is certain.
func secrecyOf(name string) secrecy {
	const longest = 100
	if len(name) > longest {
		return ordinary
	}
	lower := strings.ToLower(name)
	if !slices.ContainsFunc(stems, func(stem string) bool { return strings.Contains(lower, stem) }) {
		return ordinary
	}
	words := wordsOf(name)
	for len(words) > 1 && slices.Contains(encodings, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	last := words[len(words)-1]
	whole := strings.Join(words, "")
	keyKind, isKey := strings.CutSuffix(whole, "key")
	hasPasswordWord := slices.Contains(words, "password") || slices.Contains(words, "passphrase")
	switch {
	case slices.Contains(descriptions, last), endsIn(whole, harmlessEndings):
		return ordinary
	case endsIn(last, certainEndings), hasPasswordWord, isKey && endsIn(keyKind, secretKeyKinds):
		return certain
	case slices.ContainsFunc(words, isPublicWord):
		return ordinary
	case isKey, slices.ContainsFunc(words, isSecretWord):
		return possible
	}
	return ordinary
}

func isPublicWord(word string) bool { return slices.Contains(publicWords, word) }

func isSecretWord(word string) bool {
	return slices.Contains(possibleWords, word) || endsIn(word, certainEndings)
}

func endsIn(word string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// wordsOf splits a name in snake, kebab or camel case into lower-case words. A number at its end is dropped, as in
// wep-key0, except for the 64 of base64.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, letter := range name {
		if unicode.IsUpper(letter) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(letter))
		previous = letter
	}
	text := spaced.String()
	if !strings.HasSuffix(text, "64") {
		text = strings.TrimRight(text, digits)
	}
	return strings.FieldsFunc(text, isSeparator)
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// isSecret reports whether a value is a secret under a name of this secrecy.
func (s secrecy) isSecret(value string) bool {
	switch {
	case s == ordinary, isSwitch(value), isReference(value), isPath(value):
		return false
	case s == possible:
		return isOpaque(value)
	}
	return true
}

var switches = []string{
	"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "enabled", "disabled", "required",
	"optional",
}

// isSwitch reports whether a value only turns something on or off. A short value without a letter or digit counts
// too, such as the * of a locked password.
func isSwitch(value string) bool {
	const longest = len("disabled")
	return len(value) <= longest && slices.Contains(switches, strings.ToLower(strings.TrimFunc(value, isSeparator)))
}

// isReference reports whether a value only says where the secret comes from, as $TOKEN does.
func isReference(value string) bool {
	if value == Hidden {
		return true
	}
	if !strings.ContainsAny(value, "$`{") || !placeholder.IsReference(withoutSurroundings(value)) {
		return false
	}
	// A password may start with a $ too, so a bare word counts only if it reads as the name of a variable.
	const longestAbbreviation = 3
	name := strings.ToLower(strings.TrimRight(value[strings.LastIndex(value, "$")+1:], closingPunctuation))
	isBareWord := !strings.ContainsAny(value, "_({`")
	return !isBareWord || len(name) <= longestAbbreviation ||
		slices.Contains(certainEndings, name) || slices.Contains(possibleWords, name)
}

const closingPunctuation = ";,)"

// leadingWord matches the start of "Bearer $TOKEN" or "ann:$PASSWORD".
var leadingWord = lazyregexp.New(`^\w+[ :]`)

// withoutSurroundings drops a leading word from a value, and a sign that ends the statement around it.
func withoutSurroundings(value string) string {
	value = value[len(leadingWord.FindString(value)):]
	if last := len(value) - 1; last >= 0 && strings.Contains(closingPunctuation, value[last:]) {
		return value[:last]
	}
	return value
}

// pathStarts leave out "/" itself, with which a key in base64 may start.
var pathStarts = []string{
	"/boot/", "/certs/", "/config/", "/data/", "/dev/", "/etc/", "/home/", "/mnt/", "/opt/", "/proc/", "/root/",
	"/run/", "/secrets/", "/srv/", "/sys/", "/sysroot/", "/tmp/", "/usr/", "/var/", "./", "../", "~/", "%d/", "%h/",
	"%t/", "file:/", "http://", "https://", "$CREDENTIALS_DIRECTORY/", "${CREDENTIALS_DIRECTORY}/", "$HOME/",
}

// isPath reports whether a value is a path or a URL. The secrets inside a URL are found by their shape.
func isPath(value string) bool {
	return slices.ContainsFunc(pathStarts, func(start string) bool { return strings.HasPrefix(value, start) })
}

// isOpaque reports whether a value looks made up, as a password or a token does. It has no spaces and is not short.
// It is not an address or a number either, nor lower-case words with punctuation, such as my-app.example. A very long
// run of letters and digits is always opaque.
func isOpaque(value string) bool {
	const (
		shortest    = 8
		longestWord = 20
	)
	if len(value) < shortest || strings.ContainsAny(value, " \t\n") || isAddress(value) {
		return false
	}
	if len(value) > longestWord && !strings.ContainsFunc(value, isSeparator) {
		return true
	}
	isLowerCaseName := strings.Trim(value, lowerCaseLetters+"-_./:,;") == ""
	isNumber := strings.Trim(value, digits+".") == ""
	return !isLowerCaseName && !isNumber
}

// isAddress reports whether a value is a list of IP addresses, each of which may have a prefix length or a port.
func isAddress(value string) bool {
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ';' }) {
		address, _, _ := strings.Cut(part, "/")
		_, addressErr := netip.ParseAddr(address)
		_, portErr := netip.ParseAddrPort(address)
		if addressErr != nil && portErr != nil {
			return false
		}
	}
	return true
}

// IsSecretVariable reports whether the name of a variable or setting makes a secret of its value.
func IsSecretVariable(name, value string) bool { return secrecyOf(name).isSecret(value) }
