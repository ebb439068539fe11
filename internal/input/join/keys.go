package join

// rule says how the values that two files give one of Butane's keys are joined.
// A key without one is joined by its shape: a map key by key, and a list into
// the items of both, of which equal ones count once. Scalars must agree.
type rule struct {
	// noun is what an item of the list is called, and identity the keys that can name one.
	// Two items with one name are joined key by key.
	noun     string
	identity []string
	// whole values mean something only as they stand: a command line, a resource or an owner. They must agree.
	whole bool
	// sequence lists mean their items in order, repeats and all.
	sequence bool
}

// NameKeys returns the keys that can name an item of a list.
func NameKeys(list string) []string { return rules[list].identity }

var rules = map[string]rule{
	"files":         {noun: "file", identity: []string{"path"}},
	"directories":   {noun: "directory", identity: []string{"path"}},
	"links":         {noun: "link", identity: []string{"path"}},
	"filesystems":   {noun: "filesystem", identity: []string{"device"}},
	"disks":         {noun: "disk", identity: []string{"device"}},
	"partitions":    {noun: "partition", identity: []string{"number", "label"}},
	"luks":          {noun: "LUKS volume", identity: []string{"name"}},
	"raid":          {noun: "RAID array", identity: []string{"name"}},
	"tang":          {noun: "Tang server", identity: []string{"url"}},
	"units":         {noun: "unit", identity: []string{"name"}},
	"quadlets":      {noun: "quadlet", identity: []string{"name"}},
	"dropins":       {noun: "drop-in", identity: []string{"name"}},
	"users":         {noun: "user", identity: []string{"name"}},
	"groups":        {noun: "group", identity: []string{"name"}},
	"append":        {sequence: true},
	"options":       {whole: true},
	"mount_options": {whole: true},
	"open_options":  {whole: true},
	"devices":       {whole: true},
	"contents":      {whole: true},
	"replace":       {whole: true},
	"key_file":      {whole: true},
	"user":          {whole: true},
	"group":         {whole: true},
}
