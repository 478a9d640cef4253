# For a setup like k3s-ansible: k3s behind kube-vip, MetalLB, and a registry with credentials.
apiVersion: slipway/v1
name: homelab
distribution: k3s
network:
  addresses: 192.0.2.38-192.0.2.47/24
  gateway: 192.0.2.1
  podCidr: 10.52.0.0/16
  cni: cilium
api:
  address: 192.0.2.37
ssh:
  user: ansibleuser
defaults:
  cloudInit:
    timezone: Europe/Berlin
controlPlane:
  count: 3
  taints: [node-role.kubernetes.io/control-plane:NoSchedule]
workers:
  general:
    count: 2
k3s:
  config:
    disable: [traefik]
mirrors:
  registries:
    docker.io: https://registry.example.com/v2/dockerhub
    ghcr.io: https://registry.example.com/v2/ghcrio
    registry.example.com:
      username: cluster
      password: { env: REGISTRY_PASSWORD }
addons:
  kubeVip:
    version: 1.2.2
  cilium:
    version: 1.20.0
    valuesFiles: [files/cilium-native-routing.yaml]
    values: { ipv4NativeRoutingCIDR: 10.52.0.0/16 }
  metallb:
    version: 0.16.0
    addresses: [192.0.2.80-192.0.2.90]
