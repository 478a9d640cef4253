import type { Footprint } from '../../machines/container/footprint';
import { FENCE_UNIT } from './fence';
import { LINKED_PROGRAMS, PROGRAM } from './install';

export const k3sFootprint: Footprint = {
  units: ['k3s.service', 'k3s-agent.service', FENCE_UNIT],
  paths: [
    ...[PROGRAM, ...LINKED_PROGRAMS],
    ...['/etc/rancher/k3s', '/etc/rancher/node', '/var/lib/rancher/k3s', '/var/lib/kubelet'],
    ...['/etc/cni/net.d', '/opt/cni/bin', '/var/lib/cni'],
    ...['/var/log/pods', '/var/log/containers'],
  ],
  volumes: '/var/lib/rancher/k3s/storage',
};
