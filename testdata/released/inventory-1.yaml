format: 1
specs: [node.yaml]
expand: false
override: true
vars: {zone: a, keys: [one, two]}
x-shared: &shared {vars: {zone: b}}
nodes:
  plain:
  web-01.example.com: {<<: *shared, specs: [], expand: true, override: false}
