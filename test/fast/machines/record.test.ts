import fc from 'fast-check';
import { expect, it } from 'vitest';
import { readOwnership } from '../../../src/distributions/ownership';
import { isBootIsoOf } from '../../../src/machines/bootIso';
import { writeRecord } from '../../../src/machines/record';

// Guests out there hold this. Every later release must read it.
const FORMAT_1 = `<!-- slipway:record {"format":1,"vmid":120,"name":"homelab-cp-1","pool":"cp","role":"control-plane","stage":"ready","founder":true,"address":"192.0.2.50","prefix":24,"mac":"BC:24:11:00:00:01","ssh":{"user":"slipway","hostKey":"ssh-ed25519 AAAA"},"cluster":{"name":"homelab","distribution":"k3s","version":"v1.34.3+k3s1","podCidr":"10.42.0.0/16","serviceCidr":"10.43.0.0/16","cni":"flannel","kubeProxy":true,"apiAddress":"192.0.2.49"},"settings":{"type":"vm","arch":"amd64","cpu":2,"cpuType":"x86-64-v2-AES","memoryMiB":4096,"diskGiB":32,"storage":"local-lvm","bridge":"vmbr0","startOnBoot":true,"tags":[]},"digests":{"firstBoot":"a","distribution":"b","node":"c","authorizedKeys":"d"},"addons":{"kube-vip":"e"}} -->`;
const { record } = readOwnership(120, FORMAT_1);

it('reads format 1, and takes it for ours only on its own VMID', () => {
  expect(readOwnership(120, FORMAT_1)).toMatchObject({
    kind: 'ours',
    record: { name: 'homelab-cp-1' },
  });
  expect(readOwnership(121, FORMAT_1).kind).toBe('copy');
  expect(readOwnership(120, 'a note about slipway').kind).toBe('foreign');
  expect(readOwnership(120, undefined).kind).toBe('foreign');
});

it('keeps fields that it does not know', () => {
  const later = readOwnership(120, FORMAT_1.replace('"cpu":2', '"cpu":2,"later":true')).record;
  expect(writeRecord(later)).toContain('"later":true');
});

it('carries any text, between any notes', () => {
  const awkward = fc.string({
    unit: fc.constantFrom('-', '>', '<', '%', '0A', '\n', '$&', 'é', '😀', '\\', '"'),
  });
  const property = fc.property(awkward, awkward, awkward, (text, before, after) => {
    const changed = { ...record, requestedHost: text };
    const description = writeRecord(changed, before + FORMAT_1 + after);
    expect(readOwnership(120, description)).toEqual({ kind: 'ours', record: changed });
    expect(description.startsWith(before) && description.endsWith(after)).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});

it('never throws on a damaged record', () => {
  const position = fc.nat(FORMAT_1.length);
  const property = fc.property(position, position, fc.string(), (from, to, text) => {
    const { kind } = readOwnership(120, FORMAT_1.slice(0, from) + text + FORMAT_1.slice(to));
    expect(['ours', 'copy', 'unreadable', 'foreign']).toContain(kind);
  });
  fc.assert(property, { seed: 2, numRuns: 300 });
});

it.each([
  ['local:iso/slipway_lab_lab-cp-1_0123456789ab.iso', true],
  ['local:iso/slipway_lab-2_lab-2-cp-1_0123456789ab.iso', false],
  ['local:iso/slipway_lab_notes.iso', false],
  ['local:iso/old_slipway_lab_lab-cp-1_0123456789ab.iso', false],
])('takes %s for a boot ISO of the cluster lab: %s', (volid, expected) => {
  expect(isBootIsoOf('lab', volid)).toBe(expected);
});

it.each([
  ['"format":1', '"format":2'],
  ['"distribution":"k3s"', '"distribution":"rke2"'],
  [/"role":"[a-z-]+"/, '"role":"storage"'],
  [/"stage":"[a-z]+"/, '"stage":"ready","unfinished":["cordon","certificates"]'],
  ['"arch":"amd64"', '"arch":"riscv64"'],
])('takes a record with %s as %s for the work of a newer Slipway', (known, later) => {
  expect(readOwnership(120, FORMAT_1.replace(known, later))).toMatchObject({
    kind: 'unreadable',
    reason: 'its record was written by a newer Slipway',
    cluster: record.cluster.name,
  });
});

it.each([
  ['"distribution":"k3s"', '"distribution":3'],
  ['"format":1', '"format":"one"'],
  [/"stage":"[a-z]+",/, ''],
])('takes a record with %s as %s for damaged', (known, broken) => {
  expect(readOwnership(120, FORMAT_1.replace(known, broken)).reason).toBe('its record is damaged');
});
