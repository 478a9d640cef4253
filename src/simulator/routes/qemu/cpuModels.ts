import { badParameters } from '../../model/apiError';
import { parseProperties } from '../../model/values';
import type { Call, Route } from '../route';

/** Keyed by vendor. Proxmox also has variants of many models, such as `Haswell-noTSX`. */
const x86Models = {
  default: 'host max kvm32 kvm64 qemu32 qemu64 x86-64-v2 x86-64-v2-AES x86-64-v3 x86-64-v4',
  GenuineIntel:
    '486 pentium pentium2 pentium3 coreduo core2duo Conroe Penryn Nehalem Westmere SandyBridge ' +
    'IvyBridge Haswell Haswell-noTSX Broadwell Skylake-Client Skylake-Server Cascadelake-Server ' +
    'Cooperlake Icelake-Server SapphireRapids',
  AuthenticAMD: 'athlon phenom Opteron_G5 EPYC EPYC-Rome EPYC-Milan EPYC-Genoa',
};
const armModels = { default: 'host max', ARM: 'cortex-a53 cortex-a57 cortex-a72 neoverse-n1' };

interface CpuModel {
  name: string;
  vendor: string;
  custom: number;
}

function builtIn(byVendor: Record<string, string>): CpuModel[] {
  return Object.entries(byVendor).flatMap(([vendor, names]) =>
    names.split(' ').map((name) => ({ name, vendor, custom: 0 })),
  );
}

function list({ datacenter, host, params, caller }: Call): CpuModel[] {
  const hostArch = datacenter.host(host).architecture === 'arm64' ? 'aarch64' : 'x86_64';
  const isArm = (params.optional('arch') ?? hostArch) === 'aarch64';
  const custom = (caller.may('/nodes', 'Sys.Audit') ? datacenter.customCpuModels : []).map(
    (name) => ({ name: `custom-${name}`, vendor: 'default', custom: 1 }),
  );
  return [...builtIn(isArm ? armModels : x86Models), ...custom];
}

/** A model for another architecture passes this check, and the VM then fails to start. */
export function requireCpuModel({ datacenter }: Call, value: string): void {
  const { cputype = '' } = parseProperties(value, 'cputype');
  const refuse = (why: string): Error => badParameters({ cpu: `invalid format - ${why}\n` });
  if (cputype.startsWith('custom-')) {
    const name = cputype.replace('custom-', '');
    if (datacenter.customCpuModels.includes(name)) return;
    throw refuse(`Custom cputype '${name}' not found`);
  }
  if ([...builtIn(x86Models), ...builtIn(armModels)].some(({ name }) => name === cputype)) return;
  throw refuse(`Built-in cputype '${cputype}' is not defined (missing 'custom-' prefix?)`);
}

export const cpuModelsRoute: Route = {
  method: 'GET',
  path: '/nodes/{node}/capabilities/qemu/cpu',
  handle: list,
};
