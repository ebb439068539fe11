# fcos-prep build --inventory nodes.yaml --out dist
specs: [base.yaml]
vars:
  gateway: 192.0.2.1
  keys:
    - ssh-ed25519 AAAA... replace-with-your-key
nodes:
  web-01: {specs: [roles/web.yaml], vars: {address: 192.0.2.11}}
  web-02: {specs: [roles/web.yaml], vars: {address: 192.0.2.12}}
  web-03: {specs: [exceptions/staging.yaml], vars: {address: 192.0.2.13}}
  gpu-01: {specs: [roles/gpu.yaml], vars: {address: 192.0.2.21}}
