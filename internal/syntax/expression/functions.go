package expression

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// builtin is a function of the language. In the tables below, each is written as {signature, passes, run}:
//
//	"upper": {takes(text), 2, library(stdlib.UpperFunc)}
//
// says that upper takes one text, costs two passes over it, and is the library's own function.
type builtin struct {
	signature
	// passes is the function's price, in passes over its arguments. If its work may grow faster, run pays for that.
	passes int
	run    func(input) (cty.Value, error)
}

// Functions returns the names of all functions, sorted.
func Functions() []string {
	names := slices.AppendSeq([]string{"can", "try"}, maps.Keys(builtins()))
	slices.Sort(names)
	return names
}

func aText() parameter { return parameter{convertsTo: cty.String, wanted: "text"} }

func aNumber() parameter { return parameter{convertsTo: cty.Number, wanted: "a number"} }

func aBool() parameter { return parameter{convertsTo: cty.Bool, wanted: "true or false"} }

func aValue() parameter { return parameter{wanted: "a value"} }

func aList() parameter { return parameter{accepts: isList, wanted: "a list"} }

func anOrderedList() parameter { return parameter{accepts: isOrdered, wanted: "a list"} }

func aMap() parameter { return parameter{accepts: isMap, wanted: "a map"} }

func aListOf(item cty.Type) parameter { return parameter{convertsTo: cty.List(item), wanted: "a list"} }

func aMapOf(item cty.Type) parameter { return parameter{convertsTo: cty.Map(item), wanted: "a map"} }

func aSet() parameter { return parameter{convertsTo: cty.Set(cty.DynamicPseudoType), wanted: "a list"} }

// builtins returns all functions but try and can, which get their arguments unevaluated.
func builtins() map[string]builtin {
	table := textFunctions()
	maps.Copy(table, numberFunctions())
	maps.Copy(table, collectionFunctions())
	maps.Copy(table, encodingFunctions())
	return table
}

func textFunctions() map[string]builtin {
	text := aText()
	texts := aListOf(cty.String)
	return map[string]builtin{
		"basename":    {takes(text), 1, textToText(path.Base)},
		"chomp":       {takes(text), 12, library(stdlib.ChompFunc)},
		"dirname":     {takes(text), 1, textToText(path.Dir)},
		"endswith":    {takes(text, text), 0, textTest(strings.HasSuffix)},
		"format":      {takes(text).andMore(aValue().orNull()), 1, format},
		"formatlist":  {takes(text).andMore(aValue().orNull()), 3, formatList},
		"indent":      {takes(aNumber(), text), 2, indent},
		"join":        {takes(text, texts).andMore(texts), 2, join},
		"lower":       {takes(text), 2, library(stdlib.LowerFunc)},
		"regex":       {takes(text, text), 1, regex},
		"regexall":    {takes(text, text), 1, regexAll},
		"replace":     {takes(text, text, text), 2, replace},
		"split":       {takes(text, text), 2, split},
		"startswith":  {takes(text, text), 0, textTest(strings.HasPrefix)},
		"strcontains": {takes(text, text), 1, textTest(strings.Contains)},
		"strrev":      {takes(text), 10, library(stdlib.ReverseFunc)},
		"substr":      {takes(text, aNumber(), aNumber()), 8, library(stdlib.SubstrFunc)},
		"title":       {takes(text), 3, library(stdlib.TitleFunc)},
		"trim":        {takes(text, text), 1, trim},
		"trimprefix":  {takes(text, text), 1, library(stdlib.TrimPrefixFunc)},
		"trimspace":   {takes(text), 1, library(stdlib.TrimSpaceFunc)},
		"trimsuffix":  {takes(text, text), 1, library(stdlib.TrimSuffixFunc)},
		"upper":       {takes(text), 2, library(stdlib.UpperFunc)},
	}
}

// numberFunctions has the functions for network addresses too.
func numberFunctions() map[string]builtin {
	number := aNumber()
	text := aText()
	return map[string]builtin{
		"abs":      {takes(number), 0, library(stdlib.AbsoluteFunc)},
		"ceil":     {takes(number), 0, library(stdlib.CeilFunc)},
		"floor":    {takes(number), 0, library(stdlib.FloorFunc)},
		"log":      {takes(number, number), 0, library(stdlib.LogFunc)},
		"max":      {takes(number).andMore(number), 1, library(stdlib.MaxFunc)},
		"min":      {takes(number).andMore(number), 1, library(stdlib.MinFunc)},
		"parseint": {takes(aValue(), number), 8, parseInteger},
		"pow":      {takes(number, number), 0, library(stdlib.PowFunc)},
		"range":    {signature{[]parameter{number}, number, 2}, 0, numberRange},
		"signum":   {takes(number), 0, library(stdlib.SignumFunc)},
		"sum":      {takes(aListOf(cty.Number)), 2, sum},

		"cidrcontains": {takes(text, text), 1, cidrContains},
		"cidrhost":     {takes(text, number), 1, cidrHost},
		"cidrnetmask":  {takes(text), 1, cidrNetmask},
		"cidrsubnet":   {takes(text, number, number), 1, cidrSubnet},
		"cidrsubnets":  {takes(text).andMore(number), 6, cidrSubnets},
	}
}

func collectionFunctions() map[string]builtin {
	number := aNumber()
	texts := aListOf(cty.String)
	uniform := aListOf(cty.DynamicPseudoType)
	movedList := anOrderedList().that(movesItems)
	movedMap := aMap().that(movesItems)
	pickedValue := aValue().that(picksItem)
	set := aSet()
	return map[string]builtin{
		"alltrue":         {takes(aListOf(cty.Bool)), 1, allTrue},
		"anytrue":         {takes(aListOf(cty.Bool)), 1, anyTrue},
		"chunklist":       {takes(uniform.that(movesItems), number), 3, library(stdlib.ChunklistFunc)},
		"coalesce":        {takes(aValue().orNull()).andMore(aValue().orNull()), 1, coalesce},
		"coalescelist":    {takes(movedList.orNull()).andMore(movedList.orNull()), 0, coalesceList},
		"compact":         {takes(texts), 3, library(stdlib.CompactFunc)},
		"concat":          {takes(movedList).andMore(movedList), 1, concat},
		"contains":        {takes(aList().that(searches), aValue().orNull()), 1, contains},
		"distinct":        {takes(uniform), 2, distinct},
		"element":         {takes(anOrderedList().that(picksItem), number), 0, element},
		"flatten":         {takes(aList().that(movesItems)), 3, flatten},
		"index":           {takes(anOrderedList().that(searches), aValue()), 1, index},
		"keys":            {takes(movedMap), 2, library(stdlib.KeysFunc)},
		"length":          {takes(pickedValue), 0, length},
		"lookup":          {takes(aMap().that(picksItem), aText()).andMaybe(pickedValue.orNull()), 0, lookup},
		"matchkeys":       {takes(uniform, uniform, uniform), 2, matchKeys},
		"merge":           {takes().andMore(movedMap.orNull()), 2, library(stdlib.MergeFunc)},
		"one":             {takes(aList().that(movesItems)), 0, one},
		"reverse":         {takes(aList().that(movesItems)), 2, library(stdlib.ReverseListFunc)},
		"setintersection": {takes(set).andMore(set), 2, setIntersection},
		"setproduct":      {takes(aList(), aList()).andMore(aList()), 2, setProduct},
		"setsubtract":     {takes(set, set), 2, setSubtract},
		"setunion":        {takes(set).andMore(set), 2, setUnion},
		"slice":           {takes(movedList, number, number), 1, library(stdlib.SliceFunc)},
		"sort":            {takes(texts), 4, library(stdlib.SortFunc)},
		"transpose":       {takes(aMapOf(cty.List(cty.String))), 3, transpose},
		"values":          {takes(movedMap), 2, library(stdlib.ValuesFunc)},
		"zipmap":          {takes(texts, movedList), 4, library(stdlib.ZipmapFunc)},

		"tobool":   {takes(aBool().orNull()), 0, conversion},
		"tolist":   {takes(uniform.orNull().that(movesItems)), 1, conversion},
		"tomap":    {takes(aMapOf(cty.DynamicPseudoType).orNull().that(movesItems)), 2, conversion},
		"tonumber": {takes(number.orNull()), 0, conversion},
		"toset":    {takes(set.orNull()), 0, conversion},
		"tostring": {takes(aText().orNull()), 0, conversion},
	}
}

func encodingFunctions() map[string]builtin {
	text := takes(aText())
	return map[string]builtin{
		"base64decode": {text, 2, base64Decode},
		"base64encode": {text, 2, textToText(base64Encode)},
		"csvdecode":    {text, 4, csvDecode},
		"jsondecode":   {text, 4, jsonDecode},
		"jsonencode":   {takes(aValue().orNull()), 6, jsonEncode},
		"urldecode":    {text, 3, urlDecode},
		"urlencode":    {text, 4, textToText(url.QueryEscape)},
		"yamlencode":   {takes(aValue().orNull()), 12, yamlEncode},

		"base64sha256": {text, 1, digest(sha256.New, base64.StdEncoding.EncodeToString)},
		"base64sha512": {text, 1, digest(sha512.New, base64.StdEncoding.EncodeToString)},
		"md5":          {text, 1, digest(md5.New, hex.EncodeToString)},
		"sha1":         {text, 1, digest(sha1.New, hex.EncodeToString)},
		"sha256":       {text, 1, digest(sha256.New, hex.EncodeToString)},
		"sha512":       {text, 1, digest(sha512.New, hex.EncodeToString)},
	}
}

// conversion is a function that does no more than its parameter's conversion.
func conversion(in input) (cty.Value, error) { return in.args[0], nil }
