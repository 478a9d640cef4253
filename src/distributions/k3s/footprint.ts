import type { Footprint } from '../../machines/container/footprint';
import { FENCE_UNIT } from './fence';
import { LINKED_PROGRAMS, PROGRAM } from './install';

export const k3sFootprint: Footprint = {
  units: ['k3s.service', 'k3s-agent.service', FENCE_UNIT],
  paths: [
    PROGRAM,
    ...['/etc/rancher/k3s', '/etc/rancher/node', '/var/lib/rancher/k3s', '/var/lib/kubelet'],
    // Podman and containerd keep their files in the same folders.
    ...['/etc/cni/net.d/05-cilium.conflist', '/opt/cni/bin/cilium-cni'],
    ...['/var/lib/cni/flannel', '/var/lib/cni/networks/cbr0'],
    ...['/var/log/pods', '/var/log/containers'],
  ],
  volumes: '/var/lib/rancher/k3s/storage',
  links: LINKED_PROGRAMS,
  // Cilium renames every other config there.
  shared: ['/etc/cni/net.d'],
};
