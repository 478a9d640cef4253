/** The registry of descriptors. It imports no driver, so the editor can load it quickly. */
import { SlipwayError } from '../support/errors';
import type { Descriptor } from './descriptor';
import { k3sDescriptor } from './k3s/descriptor';
import { kubeadmDescriptor } from './kubeadm/descriptor';
import { okdDescriptor } from './okd/descriptor';
import { talosDescriptor } from './talos/descriptor';

export const descriptors: [Descriptor, ...Descriptor[]] = [
  k3sDescriptor,
  kubeadmDescriptor,
  talosDescriptor,
  okdDescriptor,
];

export function findByName<Entry extends Descriptor>(registry: Entry[], name: string): Entry {
  const entry = registry.find((candidate) => candidate.name === name);
  if (entry) return entry;
  throw new SlipwayError(`This version of Slipway does not support the distribution ${name}.`, {
    hint: 'Update Slipway.',
  });
}

export function descriptorOf(name: string): Descriptor {
  return findByName(descriptors, name);
}
