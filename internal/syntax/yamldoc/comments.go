package yamldoc

// Comments holds the comments above, beside and below a node, each with its "#". The zero value has none.
//
// Most nodes have none, so the texts are behind a pointer, which keeps the tree of a large input small. They never
// change, so nodes can share them.
type Comments struct{ texts *commentTexts }

type commentTexts struct{ head, line, foot string }

// NewComments takes the comments above a node, at the end of its line, and below it.
func NewComments(head, line, foot string) Comments {
	if head == "" && line == "" && foot == "" {
		return Comments{}
	}
	return Comments{&commentTexts{head, line, foot}}
}

func (c Comments) all() commentTexts {
	if c.texts == nil {
		return commentTexts{}
	}
	return *c.texts
}

// Head returns the comment above the node.
func (c Comments) Head() string { return c.all().head }

// Line returns the comment at the end of the node's line.
func (c Comments) Line() string { return c.all().line }

// Foot returns the comment below the node.
func (c Comments) Foot() string { return c.all().foot }

// WithHead returns a copy in which the comment above the node is replaced.
func (c Comments) WithHead(head string) Comments { return NewComments(head, c.Line(), c.Foot()) }

// WithFoot returns a copy in which the comment below the node is replaced.
func (c Comments) WithFoot(foot string) Comments { return NewComments(c.Head(), c.Line(), foot) }
