# build treats each file as a config of its own; plain rendering would join them.
- id: fcos-prep
  name: render fcos-prep specs
  description: Refuses specs that would fail at boot, and keeps their rendered outputs current.
  language: golang
  entry: fcos-prep build
  args: [--out, dist]
  files: ^nodes/[^/]+\.(ya?ml|bu)$
  require_serial: true
