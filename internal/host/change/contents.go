package change

import (
	"errors"

	"github.com/fcos-prep/fcos-prep/internal/config/ignition"
	"github.com/fcos-prep/fcos-prep/internal/host"
	"github.com/fcos-prep/fcos-prep/internal/syntax/paths"
)

// contentsOf returns the SHA256 of a whole file, and the pieces to write it from.
//
// Nothing is fetched while the node is known to have the file: by the record, or by the config's own hash.
// The pieces are then nil. In a plan that is only shown, the SHA256 of a file that would be fetched is unknown.
func (p *planning) contentsOf(t *target, found host.Object) (hash string, pieces []host.Piece, err error) {
	if t.isFetched() && found.Kind == paths.File {
		recorded := p.old.Paths[t.place]
		if recorded.Sources == t.sources() && !recorded.IsShared && recorded.SHA256 != "" {
			if recorded.SHA256 == found.SHA256 || !p.options.Force {
				return recorded.SHA256, nil, nil
			}
		}
		if p.hasVerificationHash(t) {
			return found.SHA256, nil, nil
		}
	}
	pieces, err = p.piecesOf(t.Texts())
	_, isRecorded := p.old.Paths[t.place]
	cannotBeCompared := found.Kind == paths.File && !isRecorded && t.Contents.Hash == ""
	switch {
	// A URL may have served only for the provisioning. Left out of the record, the file would fail every later run.
	case err != nil && cannotBeCompared && p.isAdopting && !p.isOriginal(t.place, found):
		p.note("%s is taken as it is, and is not compared with its URL: %v", t.place, err)
		return found.SHA256, nil, nil
	case err != nil && cannotBeCompared && !t.Overwrite:
		p.note("%s is not compared with its URL: %v", t.place, err)
		return "", nil, errLeftOut
	case errors.Is(err, errNotFetched):
		return "unknown", nil, nil
	case err != nil:
		return "", nil, err
	}
	hash, err = host.HashOfPieces(p.node, pieces...)
	return hash, pieces, err
}

func (p *planning) hasVerificationHash(t *target) bool {
	if len(t.Appends) > 0 || t.Contents.Hash == "" {
		return false
	}
	file, err := p.node.OpenPlace(t.place)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	has, err := ignition.HasHash(file, t.Contents.Hash)
	return has && err == nil
}

var errNotFetched = errors.New("a dry run fetches nothing")

// piecesOf fetches the texts that have a URL.
func (p *planning) piecesOf(texts []ignition.Text) (pieces []host.Piece, err error) {
	for _, text := range texts {
		piece := host.Piece{Text: text.Data}
		switch {
		case text.WrongHash != nil:
			return nil, errors.New("the contents do not have their verification.hash")
		case text.URL != "" && p.options.IsDry:
			return nil, errNotFetched
		case text.URL != "":
			piece.File, err = p.options.Fetch(text)
		}
		if errors.Is(err, errors.ErrUnsupported) {
			return nil, &blocker{reason: err.Error(), cure: "serve the file by HTTPS, or provision the node anew"}
		}
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, piece)
	}
	return pieces, nil
}
