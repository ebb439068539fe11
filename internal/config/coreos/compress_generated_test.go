package coreos

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/vincent-petithory/dataurl"
)

func TestACompressedTextComesBackWholeAndDoesNotDependOnEarlierTexts(t *testing.T) {
	var script strings.Builder
	for i := 0; script.Len() < 3*longestBlock; i++ {
		fmt.Fprintf(&script, "add_member user%d group%d\n", i, i%7)
	}
	var used stableCompressor
	for _, size := range []int{smallestCompressed, longestBlock, longestBlock + 1, 3 * longestBlock, 2000} {
		text := script.String()[:size]
		url := used.dataURL(text)
		if url != new(stableCompressor).dataURL(text) {
			t.Errorf("%d bytes: a used compressor gives other bytes than a new one", size)
		}
		decoded, err := dataurl.DecodeString(url)
		if err != nil {
			t.Fatal(err)
		}
		reader, err := gzip.NewReader(bytes.NewReader(decoded.Data))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(reader); string(got) != text || err != nil {
			t.Errorf("%d bytes come back as %d: %v", size, len(got), err)
		}
	}
}
