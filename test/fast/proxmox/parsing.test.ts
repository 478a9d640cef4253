import { describe, expect, it } from 'vitest';
import { normalizeEndpoint } from '../../../src/proxmox/endpoint';
import { parsePermissions } from '../../../src/proxmox/permissions';
import { formatProperties, parseProperties } from '../../../src/proxmox/properties';

describe('an endpoint', () => {
  it.each([
    ['pve', 'https://pve:8006'],
    [' "PVE.example.com/"\r\n', 'https://pve.example.com:8006'],
    ['192.0.2.10:8007', 'https://192.0.2.10:8007'],
    ['https://192.0.2.10:8006/api2/json/', 'https://192.0.2.10:8006'],
    ['https://pve:8006/#v1:0:=qemu%2F100:4:::::::', 'https://pve:8006'],
    ['pve:8006/?console=kvm', 'https://pve:8006'],
    ['http://pve', 'https://pve:8006'],
    ['2001:db8::10', 'https://[2001:db8::10]:8006'],
    ['[2001:db8::10]', 'https://[2001:db8::10]:8006'],
    ['[2001:db8::10]:9000', 'https://[2001:db8::10]:9000'],
    ['pve:443', 'https://pve'],
    ['https://pve.example.com/#v1:0', 'https://pve.example.com'],
    ['https://pve:8006/pve-docs/api-viewer/index.html', 'https://pve:8006'],
    ['https://pve:8006/api2/extjs/version', 'https://pve:8006'],
    ['https://example.com/hypervisor/api2/json', 'https://example.com/hypervisor'],
    ['https://example.com/lab/pve2/#v1:0', 'https://example.com/lab/pve2'],
  ])('%j is %s', (text, origin) => {
    expect(normalizeEndpoint(text)).toBe(origin);
    expect(normalizeEndpoint(origin)).toBe(origin);
  });

  it.each(['', 'two words', 'ssh://pve', 'pve:99999', 'pve:0', 'https://', '${HOST}', '1.2.3.999'])(
    '%j is refused',
    (text) => expect(() => normalizeEndpoint(text)).toThrow(/not the address of a Proxmox host/),
  );

  it.each(['https://root:secret@pve', 'https://root:secret/x@pve', 'root@pam!id=secret'])(
    '%j is refused without being repeated',
    (text) =>
      expect(() => normalizeEndpoint(text)).toThrow(/^The Proxmox address must not contain/),
  );
});

describe('permissions', () => {
  const permissions = parsePermissions({
    '/': { 'Sys.Audit': 1, 'Sys.Modify': 0 },
    '/nodes': { 'Sys.Audit': 1 },
    '/storage': { 'Datastore.Audit': 1, 'Datastore.Allocate': 1 },
    '/storage/backup': { 'Datastore.Audit': 0 },
    '/pool/team': { 'VM.Allocate': 1 },
    '/pool/team/own': { 'VM.Audit': 0 },
    '/pool/team/ro': { 'VM.Audit': 1 },
  });

  it.each([
    ['Sys.Modify', '/', true, 'a flag of 0 still grants'],
    ['Sys.Modify', '/mapping/pci', false, 'but does not propagate'],
    ['Sys.Audit', '/nodes/pve1', true, 'propagation'],
    ['Sys.Audit', '/vms/100', false, 'a top path that is not reported has NoAccess'],
    ['Datastore.Allocate', '/storage/backup', false, 'an entry replaces what is above'],
    ['VM.Allocate', '/pool/team/ro/x', false, 'also below it'],
    ['VM.Allocate', '/pool/team/own/x', true, 'unless it does not propagate'],
  ])('%s on %s is %s: %s', (privilege, path, expected) => {
    expect(permissions.has(privilege, path)).toBe(expected);
  });

  it('count the pool of a guest that is yet to be made', () => {
    expect(permissions.has('VM.Allocate', '/vms/100')).toBe(false);
    expect(permissions.has('VM.Allocate', '/vms/100', 'team')).toBe(true);
  });

  it('may be empty', () => {
    expect([permissions.isEmpty, parsePermissions({}).isEmpty]).toEqual([false, true]);
  });
});

describe('a property string', () => {
  it('is read and written with its default key', () => {
    const text = 'local:100/vm-100-disk-0.raw,backup=0,serial=a=b';
    const file = 'local:100/vm-100-disk-0.raw';
    expect(parseProperties(text, 'file')).toEqual({ file, backup: '0', serial: 'a=b' });
    const properties = { backup: false, size: undefined, serial: 'a=b', file };
    expect(formatProperties(properties, 'file')).toBe(text);
  });

  it('cannot be given another setting through a value', () => {
    expect(() => formatProperties({ bridge: 'vmbr0,tag=5' })).toThrow(/value of bridge/);
    expect(formatProperties({ cputype: 'flags=+aes' }, 'cputype')).toBe('cputype=flags=+aes');
  });
});
