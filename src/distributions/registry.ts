/** The drivers of the distributions in `descriptors.ts`. */
import { findByName } from './descriptors';
import type { Distribution } from './distribution';
import { k3s } from './k3s/driver';
import { kubeadm } from './kubeadm/driver';
import { okd } from './okd/driver';
import { talos } from './talos/driver';

export const distributions: Distribution[] = [k3s, kubeadm, talos, okd];

export function distributionCalled(name: string): Distribution {
  return findByName(distributions, name);
}
