/** The parts of `cloudInit` that contain secrets are sent over SSH, not put on the boot ISO. */
import type { RawConfig } from './model';
import { secretsIn } from './secrets';

/**
 * The keys that can be applied after boot, with their cloud-init modules, in cloud-init's order.
 */
export const LATE_MODULES: Record<string, string[]> = {
  users: ['users_groups'],
  write_files: ['write_files', 'write_files_deferred'],
  chpasswd: ['set_passwords'],
  wireguard: ['wireguard'],
  ubuntu_pro: ['ubuntu_pro'],
  puppet: ['puppet'],
  ansible: ['ansible'],
  salt_minion: ['salt_minion'],
  runcmd: ['runcmd', 'scripts_user'],
  phone_home: ['phone_home'],
};

export function hasSecret(value: unknown): boolean {
  return secretsIn(value, []).length > 0;
}

export function splitCloudInit(cloudInit: RawConfig): { atBoot: RawConfig; overSsh: RawConfig } {
  if (!hasSecret(cloudInit)) return { atBoot: cloudInit, overSsh: {} };
  const atBoot: RawConfig = {};
  const overSsh: RawConfig = {};
  for (const [key, value] of Object.entries(cloudInit)) {
    // Any command may read a file that contains a secret, so all of `runcmd` must wait.
    if (key === 'runcmd') overSsh[key] = value;
    else if (!hasSecret(value)) atBoot[key] = value;
    else if (!Array.isArray(value)) overSsh[key] = value;
    else {
      atBoot[key] = value.filter((item) => !hasSecret(item));
      overSsh[key] = value.filter(hasSecret);
    }
  }
  return { atBoot, overSsh };
}
