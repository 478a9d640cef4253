# For a setup like khanh-ph/proxmox-kubernetes: kubeadm and Calico on clones of an Ubuntu template.
# Set SLIPWAY_JUMP_HOST if the machines are behind a bastion.
apiVersion: slipway/v1
name: demo
distribution: kubeadm
network:
  addresses: 192.0.2.150-192.0.2.159/24
  gateway: 192.0.2.1
  podCidr: 10.233.64.0/18
  serviceCidr: 10.233.0.0/18
  cni: none
ssh:
  user: ubuntu
defaults:
  image: { template: ubuntu-24.04-cloud }
controlPlane:
  count: 1
workers:
  general:
    count: 3
    memory: 3GiB
    extraDisks: [{ size: 10GiB }]
kubeadm:
  kubeProxyConfiguration:
    mode: ipvs
addons:
  charts:
    calico:
      repo: https://docs.tigera.io/calico/charts
      chart: tigera-operator
      namespace: tigera-operator
    ingress-nginx:
      repo: https://kubernetes.github.io/ingress-nginx
      chart: ingress-nginx
      namespace: ingress-nginx
    argocd:
      chart: oci://ghcr.io/argoproj/argo-helm/argo-cd
      namespace: argocd
      once: true
