/** The three files that cloud-init's NoCloud source reads from the boot ISO. */
import { randomUUID } from 'node:crypto';
import { generateSshKeyPair } from '../net/sshKeys';
import { splitCloudInit } from '../spec/cloudInitSecrets';
import type { ClusterSpec, Machine, RawConfig } from '../spec/model';
import { networkOf } from '../spec/networks';
import { nicsOf } from '../spec/nics';
import { hasDefaultUser } from '../spec/settings';
import { mergeConfig, toYaml } from '../support/config';
import { markedKeys } from './authorizedKeys';
import { ethernetOf } from './networkInterface';
import { passwordHashOf } from './password';
import { PREPARE_SCRIPT } from './preparation';
import type { GuestFile } from './shell';
import { MASKED, type BootMedia, type Logins, type PreviewFile } from './system';

interface Credentials {
  publicKey: string;
  passwordHash: string | undefined;
  hostKey: { privateKey: string; publicKey: string };
}

function hostnameOf({ name }: Machine): string {
  return name.replace(/\..*/, '');
}

/** A NIC's `nameservers` in netplan's format. */
export function nameserversOf({ dns, domain }: ClusterSpec['network']): object | undefined {
  if (dns.length === 0 && !domain) return undefined;
  return { addresses: dns.length > 0 ? dns : undefined, search: domain && [domain] };
}

function networkConfig(spec: ClusterSpec, machine: Machine): unknown {
  const network = networkOf(spec, machine.entry.settings);
  const ethernets = nicsOf(machine, network).flatMap((nic) =>
    Object.entries(ethernetOf(nic, nic.index === 0 ? nameserversOf(network) : undefined)),
  );
  return { version: 2, ethernets: Object.fromEntries(ethernets) };
}

/** cloud-init applies top-level user settings to the default user, which is usually not created. */
function loginKeysOf(cloudInit: RawConfig): RawConfig {
  return hasDefaultUser(cloudInit) ? {} : cloudInit;
}

/** The login user's password, if `cloudInit` sets it. */
export function passwordIn({ entry }: Machine): string | undefined {
  const { password } = loginKeysOf(entry.settings.cloudInit);
  if (typeof password === 'number') return String(password);
  return typeof password === 'string' && password !== '' ? password : undefined;
}

function loginUser(
  spec: ClusterSpec,
  cloudInit: RawConfig,
  { publicKey, passwordHash }: Credentials,
): unknown {
  const { ssh_authorized_keys: moreKeys, ssh_import_id } = loginKeysOf(cloudInit);
  return {
    name: spec.ssh.user,
    shell: '/bin/bash',
    sudo: 'ALL=(ALL) NOPASSWD:ALL',
    lock_passwd: passwordHash === undefined,
    hashed_passwd: passwordHash,
    ssh_authorized_keys: [publicKey, markedKeys(spec.ssh.authorizedKeys), moreKeys ?? []].flat(),
    ssh_import_id,
  };
}

function userData(
  spec: ClusterSpec,
  machine: Machine,
  files: GuestFile[],
  credentials: Credentials,
): string {
  const { hostKey } = credentials;
  const cloudInit = splitCloudInit(machine.entry.settings.cloudInit).atBoot;
  const hostname = hostnameOf(machine);
  const { domain } = spec.network;
  const ours = {
    hostname,
    fqdn: machine.name === hostname && domain ? `${hostname}.${domain}` : machine.name,
    // The image's own setting would rewrite the hosts file, and drop the API's name from it.
    manage_etc_hosts: 'localhost',
    users: [loginUser(spec, cloudInit, credentials)],
    disable_root: spec.ssh.user !== 'root',
    ssh_keys: { ed25519_private: hostKey.privateKey, ed25519_public: hostKey.publicKey },
    write_files: files.map(({ path, content, mode }) => ({ path, permissions: mode, content })),
    runcmd: [['sh', PREPARE_SCRIPT]],
  };
  // The login user gets the hash, so the password itself stays off the ISO.
  const theirs = hasDefaultUser(cloudInit) ? cloudInit : { ...cloudInit, password: undefined };
  return `#cloud-config\n${toYaml(mergeConfig(ours, theirs))}`;
}

export function noCloudMedia(
  spec: ClusterSpec,
  machine: Machine,
  files: GuestFile[],
  { publicKey, password = passwordIn(machine) }: Logins,
): BootMedia {
  const hostKey = generateSshKeyPair(machine.name);
  const passwordHash = password === undefined ? undefined : passwordHashOf(password);
  return {
    label: 'cidata',
    files: {
      'meta-data': toYaml({ 'instance-id': randomUUID(), 'local-hostname': hostnameOf(machine) }),
      'network-config': toYaml(networkConfig(spec, machine)),
      'user-data': userData(spec, machine, files, { publicKey, passwordHash, hostKey }),
    },
    ssh: { user: spec.ssh.user, hostKey: hostKey.publicKey.split(' ', 2).join(' ') },
  };
}

/** Generates no key and reads no password. */
export function previewNoCloud(
  spec: ClusterSpec,
  machine: Machine,
  files: GuestFile[],
): PreviewFile[] {
  const masked = {
    publicKey: "<Slipway's public key>",
    passwordHash: (spec.ssh.password ?? passwordIn(machine)) ? MASKED : undefined,
    hostKey: { privateKey: MASKED, publicKey: '<generated with the machine>' },
  };
  return [
    { path: 'user-data', content: userData(spec, machine, files, masked) },
    { path: 'network-config', content: toYaml(networkConfig(spec, machine)) },
  ];
}
