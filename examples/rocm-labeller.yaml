# A host for AMD's node labeller, run without privilege.
# Its pod is in kubernetes/rocm-labeller.yaml.

# The labeller opens the card node, not the render node, so the risk is accepted.
allow: [gpu-card-world-access]

gpus:
  - vendor: amd
    card: {mode: 0664}
    # Only members of render may run work on the GPU.
    render: {group: render, mode: 0660}
    compute: {group: render, mode: 0660}
    users: [rocm]
    containers: true
    cdi: example.com/gpu=amd

accounts:
  system_users:
    - name: rocm
