# AMD's node labeller without privilege, for nodes made from ../rocm-labeller.yaml.
#
# Not run: neither this manifest, Kubernetes, nor the labeller itself. The test runs a container with
# these restrictions under Podman, which opens the card and makes a DRM query as the labeller does.
#
# A pod cannot name a CDI device by itself. This annotation is read by the device-injector plugin of
# NRI, which the nodes' containerd or CRI-O must run. It lets any pod ask, so restrict it by admission.
# The service account, with its right to label nodes, is as in AMD's own manifest.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: amdgpu-labeller, namespace: kube-system}
spec:
  selector:
    matchLabels: {name: amdgpu-labeller}
  template:
    metadata:
      labels: {name: amdgpu-labeller}
      annotations:
        cdi-devices.nri.io/pod: |
          - example.com/gpu=amd
    spec:
      serviceAccountName: amd-gpu-labeller
      containers:
        - name: labeller
          # A build of ROCm/k8s-device-plugin's labeller whose program any user can run: AMD's keeps it in /root.
          image: IMAGE
          args: [-vram, -cu-count, -simd-count, -device-id, -family]
          env:
            - {name: DS_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
