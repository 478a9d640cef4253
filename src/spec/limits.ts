import { MIB } from '../support/format';

export const MAX_SPEC_BYTES = MIB;
export const MAX_MACHINES = 1000;
/** Items in one list or entries in one map. In a raw config, it limits only the top level. */
export const MAX_ITEMS = 1000;
export const MAX_DEPTH = 64;
/** The total size of the text that all aliases expand to. */
export const MAX_ALIAS_BYTES = 2 * MIB;
/** The length of an `extends` chain. */
export const MAX_BASES = 8;
/** The bases and patch files of one spec. */
export const MAX_INCLUDED_FILES = 200;
/** The total size of those files, with aliases expanded. */
export const MAX_INCLUDED_BYTES = 2 * MIB;
export const MAX_PROBLEMS = 2000;
/** Extra disks, or PCI devices, of one machine. */
export const MAX_DEVICES = 16;
/** The additional NICs of one machine. */
export const MAX_NICS = 5;
