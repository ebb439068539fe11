package variable

import (
	"slices"
	"strconv"
	"strings"

	"github.com/fcos-prep/fcos-prep/internal/syntax/expression"
	"github.com/fcos-prep/fcos-prep/internal/syntax/lazyregexp"
)

// origins remembers how the texts that may be settings of a unit, or words of a command, were made.
// In such a text, what the author wrote is systemd's syntax, and the values that went into it have to be escaped.
type origins struct {
	// templates has the parts of a text such as "Environment=A=${a}".
	templates map[*expression.Value][]Part
	// computations has the expression and the inputs that gave a text.
	computations map[*expression.Value]computation

	// masked has each input with its texts replaced by tokens, and maskedTexts the text of each token, by its number.
	masked      map[*expression.Value]*maskedInput
	maskedTexts []*expression.Value
}

type computation struct {
	expression *expression.Expression
	inputs     map[string]*expression.Value
}

func (o *origins) noteTemplate(text *expression.Value, parts []Part) {
	if o.templates == nil {
		o.templates = map[*expression.Value][]Part{}
	}
	o.templates[text] = parts
}

// noteComputed records how a result was computed, if it may be a setting (it has a =) or several words (a space).
func (o *origins) noteComputed(
	result *expression.Value, by *expression.Expression, inputs map[string]*expression.Value,
) {
	// A path such as each.value gives a value that already exists, and may have its origin.
	if _, hasOrigin := o.computations[result]; hasOrigin || !strings.ContainsAny(result.Text, "= ") {
		return
	}
	if o.computations == nil {
		o.computations = map[*expression.Value]computation{}
	}
	o.computations[result] = computation{by, inputs}
}

// noteCopy gives the copy of a value the origin of that value.
func (o *origins) noteCopy(copied, original *expression.Value) {
	if parts, isTemplate := o.templates[original]; isTemplate {
		o.templates[copied] = parts
	}
	if computed, isComputed := o.computations[original]; isComputed {
		o.computations[copied] = computed
	}
}

// specialInUnits are the characters that change the meaning of a value wherever it stands in a unit.
const specialInUnits = `%$\"'`

// PartsOfSettings takes a value that is whole settings of a unit, such as "Environment=A=${a}", and returns what it
// was made of: the author's own text, and the values that went into it. It returns nil for a value of one piece.
//
// ok is false if a value with a special character has gone into it, and cannot be found in it again.
func (v *Vars) PartsOfSettings(part Part) (parts []Part, ok bool) {
	if parts, isTemplate := v.origins.templates[part.value]; isTemplate {
		return parts, true
	}
	computed, isComputed := v.origins.computations[part.value]
	if !isComputed {
		return nil, true
	}
	if v.hasKeyIn(part.Text, computed, specialInUnits+"\r\n") {
		return nil, false
	}
	parts, isTraced := v.traceInputs(part, computed)
	return parts, isTraced || !v.mayHaveFromInputs(part.Text, computed, specialInUnits)
}

// PartsOfWords takes a value that stands among the words of a command, and returns what it was made of, if an
// expression such as (debug ? "--name=${name} -v" : "") gave it. A space in the name then divides no words.
//
// It returns nil for any other value, and then every space in the value divides words. That includes the result of an
// expression that only changes a text, as upper(arguments) does. It also includes a result that has special
// characters outside the values that went into it, such as the quotes that jsonencode writes.
//
// ok is false if the expression builds words of a value with a space, which cannot be found in the result again.
func (v *Vars) PartsOfWords(part Part) (parts []Part, ok bool) {
	const spaces = " \t"
	computed, isComputed := v.origins.computations[part.value]
	if !isComputed {
		return nil, true
	}
	parts, isTraced := v.traceInputs(part, computed)
	buildsWords := strings.Contains(computed.expression.Source, opening)
	mayDivideValue := !isTraced && v.mayHaveFromInputs(part.Text, computed, spaces)
	if buildsWords && (mayDivideValue || v.hasKeyIn(part.Text, computed, spaces)) {
		return nil, false
	}
	for _, inner := range parts {
		onOneLine := strings.ReplaceAll(inner.Text, " \\\n", " ")
		if inner.Reference == nil && strings.ContainsAny(onOneLine, specialInUnits+";#\r\n") {
			return nil, true
		}
	}
	return parts, true
}

// A token stands for a masked text. Its brackets are of Unicode's private use area, which no function changes.
const (
	tokenStart = "\uE000"
	tokenEnd   = "\uE001"
)

var token = lazyregexp.New(tokenStart + `(\d{1,9})` + tokenEnd)

// traceInputs finds where an expression has put its inputs. It evaluates the expression again, with a token in place of
// each text that may need escaping. If putting the texts back gives the real result, the tokens mark their places.
// If not, a function has changed such a text, or a condition has looked at one, and isTraced is false.
//
// parts is nil if the result is just one of the inputs.
func (v *Vars) traceInputs(whole Part, computed computation) (parts []Part, isTraced bool) {
	inputs := map[string]*expression.Value{}
	for name, value := range computed.inputs {
		inputs[name] = v.origins.mask(value).value
	}
	traced, fault := v.evaluator.Evaluate(computed.expression, inputs)
	if fault != nil {
		return nil, false
	}
	parts = v.origins.unmask(traced.Text, whole.Reference)
	if TextOf(parts) != whole.Text {
		return nil, false
	}
	if slices.ContainsFunc(parts, func(part Part) bool { return part.value == whole.value }) {
		return nil, true
	}
	return parts, true
}

// mayHaveFromInputs reports whether a result has one of some characters that a text among its inputs has too.
func (v *Vars) mayHaveFromInputs(result string, computed computation, characters string) bool {
	for _, character := range characters {
		for _, input := range computed.inputs {
			if strings.ContainsRune(result, character) && v.origins.mask(input).hasCharacter[character] {
				return true
			}
		}
	}
	return false
}

// hasKeyIn reports whether a result holds a key of its inputs that has one of some characters.
func (v *Vars) hasKeyIn(result string, computed computation, characters string) bool {
	for _, input := range computed.inputs {
		for _, key := range v.origins.mask(input).specialKeys {
			if strings.ContainsAny(key, characters) && strings.Contains(result, key) {
				return true
			}
		}
	}
	return false
}

// needsEscaping are the characters for which a text is masked.
const needsEscaping = specialInUnits + "; \t\r\n"

// maskedInput is an input of an expression, with a token in place of each text that may need escaping.
type maskedInput struct {
	value *expression.Value
	// hasCharacter marks the characters of needsEscaping that the masked texts have.
	hasCharacter map[rune]bool
	// specialKeys are the keys of its maps that need escaping. A key cannot be masked, as a path may name it.
	specialKeys []string
}

func (o *origins) mask(input *expression.Value) *maskedInput {
	if o.masked == nil {
		o.masked = map[*expression.Value]*maskedInput{}
	}
	if known := o.masked[input]; known != nil {
		return known
	}
	masked := &maskedInput{hasCharacter: map[rune]bool{}, specialKeys: specialKeysOf(input)}
	masked.value = input.WithLeaves(func(leaf *expression.Value) *expression.Value {
		if !strings.ContainsAny(leaf.Text, needsEscaping) {
			return leaf
		}
		for _, special := range needsEscaping {
			masked.hasCharacter[special] = masked.hasCharacter[special] || strings.ContainsRune(leaf.Text, special)
		}
		o.maskedTexts = append(o.maskedTexts, leaf)
		number := strconv.Itoa(len(o.maskedTexts) - 1)
		return &expression.Value{Kind: expression.Text, Text: tokenStart + number + tokenEnd}
	})
	o.masked[input] = masked
	return masked
}

func specialKeysOf(value *expression.Value) (keys []string) {
	for _, key := range value.Keys {
		if strings.ContainsAny(key, needsEscaping) {
			keys = append(keys, key)
		}
	}
	for _, item := range value.Items {
		keys = append(keys, specialKeysOf(item)...)
	}
	return keys
}

// unmask splits a text at its tokens. Each becomes a part with the masked text, and with the reference given.
func (o *origins) unmask(text string, reference *Reference) (parts []Part) {
	done := 0
	for _, match := range token.FindAllStringSubmatchIndex(text, -1) {
		if number, _ := strconv.Atoi(text[match[2]:match[3]]); number < len(o.maskedTexts) {
			value := o.maskedTexts[number]
			parts = append(parts, Part{Text: text[done:match[0]]})
			parts = append(parts, Part{Text: value.Text, Reference: reference, value: value})
			done = match[1]
		}
	}
	return append(parts, Part{Text: text[done:]})
}
