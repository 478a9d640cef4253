# For a setup like onedr0p/cluster-template: Talos with its secrets in SOPS, and charts handed over to Flux.
apiVersion: slipway/v1
name: flux
distribution: talos
network:
  addresses: 192.0.2.120-192.0.2.129/24
  gateway: 192.0.2.1
  podCidr: 10.42.0.0/16
  serviceCidr: 10.43.0.0/16
  cni: cilium
  kubeProxy: false
api:
  address: 192.0.2.119
controlPlane:
  count: 3
talos:
  secrets: { sops: talos-secrets.sops.yaml }
  patches:
    all: [files/talos-nodes.yaml]
    controlPlane:
      - files/talos-metrics.yaml
      - cluster: { coreDNS: { disabled: true } }
addons:
  cilium:
    valuesFiles: [files/cilium-native-routing.yaml]
    values:
      ipv4NativeRoutingCIDR: 10.42.0.0/16
      l2announcements: { enabled: true }
      prometheus: { enabled: true, serviceMonitor: { enabled: true, trustCRDsExist: true } }
    after: [monitoring-crds]
    once: true
  secrets:
    sops-age:
      namespace: flux-system
      data:
        age.agekey: { file: ~/.config/sops/age/keys.txt }
    deploy-key:
      namespace: flux-system
      data:
        identity: { sops: deploy-key.sops.yaml, key: stringData.identity }
        known_hosts: { sops: deploy-key.sops.yaml, key: stringData.known_hosts }
  charts:
    monitoring-crds:
      chart: oci://ghcr.io/prometheus-community/charts/prometheus-operator-crds
      namespace: observability
      once: true
    coredns:
      chart: oci://ghcr.io/coredns/charts/coredns
      namespace: kube-system
      values:
        k8sAppLabelOverride: kube-dns
        service: { name: kube-dns, clusterIP: 10.43.0.10 }
      wait: true
      once: true
    cert-manager:
      chart: oci://quay.io/jetstack/charts/cert-manager
      namespace: cert-manager
      values: { crds: { enabled: true } }
      wait: true
      once: true
    flux-operator:
      chart: oci://ghcr.io/controlplaneio-fluxcd/charts/flux-operator
      namespace: flux-system
      wait: true
      once: true
    flux-instance:
      chart: oci://ghcr.io/controlplaneio-fluxcd/charts/flux-instance
      namespace: flux-system
      values:
        instance:
          sync:
            url: ssh://git@git.example.com/home/cluster.git
            ref: refs/heads/main
            path: kubernetes/flux
            pullSecret: deploy-key
      after: [flux-operator, sops-age, deploy-key]
      once: true
