# For a setup like vehagn/homelab: Talos, Cilium as the gateway, Sealed Secrets and Proxmox volumes.
apiVersion: slipway/v1
name: argo
distribution: talos
network:
  addresses: 192.0.2.100-192.0.2.119/24
  gateway: 192.0.2.1
  cni: cilium
  kubeProxy: false
api:
  address: 192.0.2.99
defaults:
  cpuType: host
  vm: { machine: q35 }
controlPlane:
  cpu: 4
  memory: 6GiB
  machines:
    - { name: ctrl-00, host: pve1, vmid: 800, mac: 'BC:24:11:00:08:00', pci: [igpu] }
    - { name: ctrl-01, host: pve2, vmid: 801, mac: 'BC:24:11:00:08:01' }
    - { name: ctrl-02, host: pve3, vmid: 802, mac: 'BC:24:11:00:08:02' }
workers:
  general:
    machines:
      - { name: work-00, host: pve1, vmid: 810, address: 192.0.2.110 }
talos:
  extensions: [siderolabs/i915, siderolabs/intel-ucode]
  patches:
    all: [files/talos-nodes.yaml]
    controlPlane:
      - files/talos-metrics.yaml
      - cluster:
          apiServer:
            extraArgs:
              oidc-issuer-url: https://login.example.com
              oidc-client-id: kubectl
addons:
  manifests:
    - name: gateway-api
      url: https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.6.1/standard-install.yaml
  cilium:
    version: 1.20.0
    valuesFiles: [files/cilium-native-routing.yaml]
    values:
      gatewayAPI: { enabled: true }
      bgpControlPlane: { enabled: true }
      hubble: { relay: { enabled: true }, ui: { enabled: true } }
    after: [gateway-api]
    once: true
  proxmoxCsi: {}
  secrets:
    sealing-key:
      namespace: sealed-secrets
      type: kubernetes.io/tls
      labels: { sealedsecrets.bitnami.com/sealed-secrets-key: active }
      data:
        tls.crt: { file: ~/.config/sealed-secrets/tls.crt }
        tls.key: { file: ~/.config/sealed-secrets/tls.key }
  charts:
    argocd:
      chart: oci://ghcr.io/argoproj/argo-helm/argo-cd
      namespace: argocd
      after: [sealing-key]
      once: true
volumes:
  media-config: { host: pve1, size: 12GiB }
  vpn-state: { host: pve2, size: 512MiB }
