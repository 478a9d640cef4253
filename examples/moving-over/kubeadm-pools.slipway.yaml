# For a setup like ClusterCreator: kubeadm in a VLAN, with classes of workers, Cilium and MetalLB.
apiVersion: slipway/v1
name: gamma
distribution: kubeadm
proxmox:
  pool: gamma
network:
  vlan: 30
  addresses: 192.0.2.130-192.0.2.149/24
  gateway: 192.0.2.1
  domain: lan
  podCidr: 10.42.0.0/16
  serviceCidr: 10.43.0.0/16
  cni: cilium
  kubeProxy: false
api:
  address: 192.0.2.129
  hostname: gamma-api.lan
ssh:
  password: { env: CONSOLE_PASSWORD }
defaults:
  cpuType: x86-64-v3
  vm: { machine: q35 }
  packages: [open-iscsi, nfs-common]
  cloudInit:
    timezone: America/Denver
controlPlane:
  hosts: [pve1, pve2, pve3]
  taints: [node-role.kubernetes.io/control-plane:NoSchedule]
workers:
  general:
    count: 2
    hosts: [pve2, pve3]
    labels: { nodeclass: general }
    extraDisks: [{ size: 20GiB }]
  gpu:
    hosts: [pve1]
    pci: [igpu]
    labels: { nodeclass: gpu }
    taints: [gpu=true:NoSchedule]
kubeadm:
  kubeletConfiguration:
    maxPods: 250
    serverTLSBootstrap: true
addons:
  kubeVip:
    version: 1.2.2
  cilium:
    version: 1.20.0
    values: { hubble: { relay: { enabled: true } } }
  metallb:
    version: 0.16.0
    addresses: [192.0.2.200-192.0.2.220]
  charts:
    kubelet-csr-approver:
      chart: oci://ghcr.io/postfinance/charts/kubelet-csr-approver
      namespace: kube-system
      values: { providerRegex: ^gamma-, bypassDnsResolution: true }
    metrics-server:
      repo: https://kubernetes-sigs.github.io/metrics-server
      chart: metrics-server
      namespace: kube-system
