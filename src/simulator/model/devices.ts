import { randomBytes } from 'node:crypto';
import type { Config } from './guest';
import { isTrue, parseProperties, printProperties, type Properties } from './values';

export interface Drive {
  /** A volume ID, `STORAGE:GiB` for a new disk, or `none`. */
  file: string;
  options: Properties;
}

const booleanOptions = /^(backup|iothread|replicate|ro|shared|ssd|firewall|link_down)$/;
const cardModel = /^(virtio|e1000\S*|i8255\w+|ne2k_\w+|pcnet|rtl8139|vmxnet3)$/;

function withPlainBooleans(properties: Properties): Properties {
  const entries = Object.entries(properties).map(([key, value]): [string, string] =>
    booleanOptions.test(key) ? [key, isTrue(value) ? '1' : '0'] : [key, value],
  );
  return Object.fromEntries(entries);
}

export function isDriveKey(key: string): boolean {
  return /^(ide|sata|scsi|virtio|efidisk|tpmstate)\d+$/.test(key);
}

export function isMountKey(key: string): boolean {
  return /^(rootfs|mp\d+)$/.test(key);
}

export function isCardKey(key: string): boolean {
  return /^net\d+$/.test(key);
}

export function parseDrive(value: string): Drive {
  const { file, volume, ...options } = parseProperties(value, 'file');
  return { file: file ?? volume ?? '', options: withPlainBooleans(options) };
}

export function printDrive({ file, options }: Drive): string {
  return printProperties(file, options);
}

export function isCdrom(drive: Drive): boolean {
  return drive.options.media === 'cdrom';
}

export function isCloudInitDrive(drive: Drive): boolean {
  return /[:/](vm-\d+-)?cloudinit(\.\w+)?$/.test(drive.file);
}

export function drivesOf(config: Config): [slot: string, drive: Drive][] {
  const slots = Object.keys(config).filter(isDriveKey).sort();
  return slots.map((slot) => [slot, parseDrive(config[slot] ?? '')]);
}

/** A VM's drives or a container's mount points, and the unused volumes of either. */
export function volumeSlotsOf(config: Config): [slot: string, drive: Drive][] {
  return Object.entries(config)
    .filter(([key]) => isDriveKey(key) || isMountKey(key) || /^(unused\d+|vmstate)$/.test(key))
    .map(([slot, value]) => [slot, parseDrive(value)]);
}

/** Reads a VM's or a container's `netN`. */
export function parseCard(value: string): { model: string; mac?: string; options: Properties } {
  const { model, macaddr, hwaddr, ...rest } = parseProperties(value, 'model');
  const modelKey = Object.keys(rest).find((key) => cardModel.test(key)) ?? '';
  const { [modelKey]: macOfModel, ...options } = rest;
  const mac = macOfModel ?? macaddr ?? hwaddr;
  return { model: model ?? modelKey, mac, options: withPlainBooleans(options) };
}

export function randomMac(): string {
  return `BC:24:11${randomBytes(3).toString('hex').toUpperCase().replace(/../g, ':$&')}`;
}

/** A VM's `netN` as stored. A value without a MAC gets a new MAC, even if the card had one. */
export function storedCard(value: string): string {
  const { model, mac, options } = parseCard(value);
  return printProperties(`${model}=${mac ?? randomMac()}`, options);
}
